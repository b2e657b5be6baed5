-- A stretch of the events of some runs from one table. `place` is the run's among them, from 0.
select place, events.* exclude (run)
from log_table as events
join (select unnest($runs::varchar[]) as run, unnest(range(len($runs::varchar[]))) as place) using (run)
where seq between $first and $last
order by place, seq
