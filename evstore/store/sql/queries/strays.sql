-- An event that has no place in any run.
select name, run, seq from (/* all events */)
where seq is null or run is null or run not in (select run from log_started where run is not null)
limit 1
