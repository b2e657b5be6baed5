-- A candidate's parents, and the best 30 of its children.

select 'parent' as kin, parent as id from parents where run = $run and id = $id
union all
(select 'child', id from log_drawn where run = $run and parent = $id order by loss, id limit 30)
