-- The points of a run's front, in the order that they were found, thinned to about $most. `objectives` are in the run's order.

with aims as (
    select list(n.position order by o.position) as places
    from objectives as o join log_named as n using (run, name)
    where run = $run and role = 'objective'
),
standing as (
    select id, row_number() over (order by id) as step, count(*) over () as steps
    from advances where run = $run and overtaken_by is null
)
select id, round, origin, operator, list_select(measures, places) as objectives
from log_drawn join standing using (id), aims
where run = $run and (step = 1 or step * $most // steps > (step - 1) * $most // steps)
order by id
