-- The ancestors of a run's best. One whose whole content is stored needs no rebuilding.

select
    id, parent, round, operator, element, edit, loss,
    id in (select id from log_kept where run = $run) as whole,
    id in (select id from log_drawn where run = $run and origin = 'seed') as is_seed
from lineage
where run = $run and not lent
