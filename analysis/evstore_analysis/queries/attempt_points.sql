-- A run's candidates from $first to $last: every $stride-th, the best of each of 150 stretches, and the first crashes.
-- With several objectives, `value` is the first.

with bounded as not materialized (
    select id, loss, measures from log_drawn where run = $run and id between $first and $last
),
wanted as (
    select id from bounded where id % $stride = 0
    union select arg_min(id, loss) from bounded where $stride > 1 group by id // (10 * $stride)
    union (select id from crashes where run = $run and id between $first and $last order by id limit 300)
),
first_objective as (
    select max(n.position) as place
    from objectives as o join log_named as n using (run, name)
    where run = $run and role = 'objective' and o.position = 1 and $several
)
select id, operator, idea, outcome, no_op, coalesce(value, if(outcome != 'infeasible', measures[place], null)) as value
from /* attempts.sql */ semi join wanted using (id) join bounded using (id), first_objective
order by id
