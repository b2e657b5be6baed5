-- The freshly measured gain of a run's result.
select gain, low, high from gains join bests using (run, id) where run = $run and gain is not null
