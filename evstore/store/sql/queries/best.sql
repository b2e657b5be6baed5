-- A run's result.
select id from bests where run = $run
