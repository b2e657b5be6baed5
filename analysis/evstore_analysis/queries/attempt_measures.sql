-- The measures of a candidate, beside those of another.

with pair as (
    select id, measures, loss from log_drawn where run = $run and id in ($id, $other)
),
known as (
    select position, name, id, measures[position] as value from pair, log_named where run = $run
    union all
    select 0, 'loss', id, loss from pair, log_started
    where run = $run and kind in ('svg', 'custom') and 'loss' not in (select name from log_named where run = $run)
)
select name, max(value) filter (id = $id) as value, max(value) filter (id = $other) as other
from known
group by name, position
having max(known.value) filter (id = $id) is not null
order by position
