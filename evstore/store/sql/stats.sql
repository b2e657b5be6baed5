-- One round.
-- round: Its number, from 0.
-- epoch: Its epoch, from 0.
-- seconds: The wall time that it took.
-- elapsed_s: The search's wall time when it ended.
-- draws: Its draws.
-- admitted: Those that were admitted.
-- no_ops: Those that were the same as their parent.
-- invalid: Those that made nothing that could be measured.
-- best_loss: The lowest loss up to its end.

with drawn as (
    select
        run,
        round,
        count(*) filter (origin = 'draw') as draws,
        count(*) filter (origin = 'draw' and admitted) as admitted,
        count(*) filter (same_as_parent) as no_ops,
        count(*) filter (verdict = 'invalid') as invalid,
        min(loss) as loss
    from candidates
    group by run, round
)
select
    run,
    round,
    epoch,
    elapsed_s - lag(elapsed_s, 1, 0) over so_far as seconds,
    elapsed_s,
    coalesce(draws, 0) as draws,
    coalesce(admitted, 0) as admitted,
    coalesce(no_ops, 0) as no_ops,
    coalesce(invalid, 0) as invalid,
    min(loss) over so_far as best_loss
from drawn full join log_folded using (run, round)
window so_far as (partition by run order by round)
order by run, round
