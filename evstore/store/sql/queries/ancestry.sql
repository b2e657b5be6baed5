-- The candidates that `ids` may descend from since a checkpoint, and `ids` themselves.
select id, parent, donor, element, edit, verdict
from log_drawn
where run = $run and round between $first and $last and (
    id in (select unnest($ids::bigint[]))
    or id in (select id from log_admitted where run = $run and round between $first and $last)
)
