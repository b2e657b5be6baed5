-- Every candidate of a run, with its parent. Of a proof's own, whose ids start at a billion, only those in $ids.

select id, parent, if(origin = 'merge', donor, null) as donor, operator, idea, outcome, no_op, value
from /* attempts.sql */
where id < 1e9 or id in (select unnest($ids::bigint[]))
order by id
