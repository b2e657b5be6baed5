-- The measures of all runs, in the order in which they first appeared.
select name from log_named where name is not null group by name order by min(position), name
