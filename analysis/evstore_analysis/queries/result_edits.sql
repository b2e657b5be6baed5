-- The edits that are in a run's result, oldest first.

select id, idea, operator, edit, kept_edits.gain, low, high
from kept_edits join (select run, id, operator, edit from log_drawn) using (run, id)
where run = $run
order by position
limit 200
