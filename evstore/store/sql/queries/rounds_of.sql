-- The round of each of some candidates, and that of the last checkpoint before it.
select d.id, d.round, coalesce(c.round, 0) as since
from (select id, round from log_drawn where run = $run and id between $low and $high) as d
semi join (select unnest($ids::bigint[]) as id) using (id)
asof left join (select round from log_checkpointed where run = $run) as c on d.round >= c.round
order by d.id
