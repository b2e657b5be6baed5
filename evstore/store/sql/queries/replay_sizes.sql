-- For one table: the runs that have events in it, with a row of its own for each event that is large.
select 'log_table' as name, run, case when bytes > 256 then seq end as seq, sum(bytes)::bigint as bytes
from (
    select run, seq, 0 /* lengths */ as bytes from log_table
    where run in (select unnest($runs::varchar[])) and seq between $first and $last
)
group by all
