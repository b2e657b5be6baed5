-- An event of one table that has no place in any run.
select run, seq from log_table
where seq is null or run is null or run not in (select run from log_started where run is not null)
limit 1
