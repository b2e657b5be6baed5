-- Every candidate of a run, with its parent.

select id, parent, if(origin = 'merge', donor, null) as donor, operator, idea, outcome, no_op, value
from /* attempts.sql */
order by id
