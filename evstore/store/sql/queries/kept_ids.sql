-- The candidates whose whole content is held.
select id from log_kept where run = $run
