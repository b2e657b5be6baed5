-- The start of one run's events from one table, under another name.
select * replace ($name::varchar as run) from log_table where run = $run and seq <= $last
