-- The candidates $ids of a run, and the $children best children of each that are not a proof's.

with wanted as (
    select unnest($ids) as id
    union
    select unnest(arg_min(id, coalesce(loss, 'inf'::double), $children)) from log_drawn
    where run = $run and id < 1e9 and parent in (select unnest($ids))
    group by parent
)
select id, parent, if(origin = 'merge', donor, null) as donor, operator, idea, outcome, no_op, value
from /* attempts.sql */ semi join wanted using (id)
order by id
