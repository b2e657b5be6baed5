-- A run's keepers.
select id from keepers where run = $run
