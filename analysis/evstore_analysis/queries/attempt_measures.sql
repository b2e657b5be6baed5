-- The measures of a candidate, beside those of another.

select name, max(measures[position]) filter (id = $id) as value, max(measures[position]) filter (id = $other) as other
from log_drawn join log_named using (run)
where run = $run and id in ($id, $other)
group by name, position
having value is not null
order by position
