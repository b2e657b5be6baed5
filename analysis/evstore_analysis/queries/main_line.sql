-- The ancestors of a run's best. One whose whole content is stored needs no rebuilding.

select
    id, parent, round, operator, element, edit, loss, lineage.gain, idea,
    id in (select id from log_kept where run = $run) as whole
from lineage
left join (select id, max(idea) as idea from results where run = $run group by id) using (id)
where run = $run and not lent
