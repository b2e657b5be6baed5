-- A candidate's parents, the best 30 of its children, and those before and after it. Ids may have gaps.

select 'parent' as kin, parent as id from parents where run = $run and id = $id
union all select 'previous', max(id) from log_drawn where run = $run and id < $id
union all select 'next', min(id) from log_drawn where run = $run and id > $id
union all
(select 'child', id from log_drawn where run = $run and parent = $id order by loss, id limit 30)
