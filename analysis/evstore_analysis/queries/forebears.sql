-- The candidates of a run that have children, and the candidate $best, each with its parent or -1.

select id, coalesce(parent, -1) as parent
from log_drawn
where run = $run and id in (select parent from log_drawn where run = $run union select $best)
order by id
