-- The round of each of some candidates, and that of the last checkpoint before it.
select id, round, (select coalesce(max(c.round), 0) from log_checkpointed as c where c.run = $run and c.round <= d.round)
from log_drawn as d
where run = $run and id between $low and $high and id in (select unnest($ids::bigint[]))
order by id
