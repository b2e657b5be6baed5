-- The last verdict on an edit of this parent that gave this program and was not kept.
select d.id, j.outcome, g.gain, g.low, g.high, 0, j.detail
from (select id from log_drawn where run = $run and parent = $parent and fingerprint = $fingerprint) as d
join (from log_judged where run = $run and outcome in ('discard', 'crash', 'refused')) as j using (id)
left join (from log_gated where run = $run and verdict = 'discard') as g using (id)
order by d.id desc limit 1
