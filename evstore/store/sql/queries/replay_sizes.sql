-- For one table: the runs that have events in it, with a row of its own for each event that is large.
from (
    select 'log_table' as name, run, case when bytes > 256 then seq end as seq, sum(bytes)::bigint as bytes
    from (
        select run, seq, 0 /* lengths */ as bytes from log_table
        where seq between $first and $last and run between list_min($runs::varchar[]) and list_max($runs::varchar[])
    )
    group by all
)
-- This comes last, as a join gathers 2,048 rows at a time, however large they are.
where run in (select unnest($runs::varchar[]))
