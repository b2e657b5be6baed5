-- One score from an evaluator check.
-- epoch: The epoch of the check.
-- round: The round during which it looked, at that round's pool. A closing check has the last round.
-- check_number: Which check of the run it was, from 0.
-- id: The candidate.
-- score: The score. `runs.higher_is_better` gives its direction.
-- closing: The check was made because the run stopped, so it is outside the digest.

with closings as (
    select run, lag(seq) over (partition by run order by seq) as after, seq as upto, occasion
    from log_seal
    qualify occasion = 'closing'
)
select s.run, s.epoch, s.round, s.check_number, s.id, s.score, c.run is not null as closing
from log_scored as s
left join closings as c on c.run = s.run and s.seq > c.after and s.seq <= c.upto
order by s.run, s.seq
