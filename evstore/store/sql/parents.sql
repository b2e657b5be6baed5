-- One parent of a candidate.
-- id: The candidate.
-- position: 1 for its `parent`, 2 for its `donor`, and from 3 for any more.
-- parent: The candidate that it was made from.

select run, id, 1 as position, parent from log_drawn where parent is not null
union all
select run, id, 2, donor from log_drawn where donor is not null
union all
select run, id, position, parent from log_inherited semi join log_drawn using (run, id)
