-- One candidate, and what became of it.

select attempts.*, element, bytes, front_score, source_id, feasible, infeasibility
from /* attempts.sql */ as attempts
join (select id, element, bytes, front_score, source_id, feasible, infeasibility from candidates where run = $run and id = $id) using (id)
where id = $id
