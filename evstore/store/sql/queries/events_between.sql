-- A stretch of one run's events from one table.
select * exclude (run) from log_table where run = $run and seq between $first and $last order by seq
