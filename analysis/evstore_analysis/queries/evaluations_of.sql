-- Each time that the programs $ids were measured, and why. With $fresh, only the measurements of the latest proof.

select id, phase, seed, score, seconds
from measurements
where run = $run and id in (select unnest($ids))
qualify not $fresh or phase in ('proof', 'holdout') and round = max(round) filter (phase in ('proof', 'holdout')) over ()
order by number
