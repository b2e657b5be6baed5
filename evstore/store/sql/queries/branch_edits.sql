-- The edits in a run's result, oldest first, each with words for it.
select k.id, k.parent, coalesce(k.idea, d.operator || ': ' || d.edit), coalesce(k.gain, d.gain), k.low, k.high
from kept_edits as k join log_drawn as d using (run, id)
where run = $run order by k.position
