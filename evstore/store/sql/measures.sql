-- One measure of a candidate. A measure that it lacks has no row.
-- id: The candidate.
-- name: The measure.
-- value: Its value.

select run, id, name, measures[position] as value
from log_drawn join log_named using (run)
where measures[position] is not null
