-- The outcome of one attempt: an idea or a draw, a stack of edits, or the removal of one.
-- round: The round that decided it.
-- id: The candidate.
-- improvement: The idea that it was given. Those of a stack of ideas are joined by ` + `.
-- phase: `seed`, `fitness` for a draw, `stack` for a merge, `regression` for a stack's games, `prune` for the result without the edit `candidates.donor`, or `mix` for the result with changes that a proof's mixes call for.
-- outcome: `crash`, `refused`, `screen-null-diff`, `no-reply` or `stack-conflict`. By score also `keep`, `discard`, `repeat`, and `scored` for the source. By games also `fitness-pass`, `fitness-close`, `fitness-fail`, `regression-pass` and `regression-rollback`.
-- games: The games that it finished.
-- wins: Those that it won.
-- losses: Those that it lost. The rest were drawn.
-- detail: Why, in words: the end of the error for a crash, what was refused, or an evaluator's artifacts.
-- summary: What its proposer said that it did.
-- idea: `improvement`, or failing that `summary`.
-- gain: How much better than its parent the gate believes it to be, in the score's units.
-- low: The low end of the gain's 95% interval.
-- high: Its high end. Both equal the gain when the score is exact.
-- evaluations: How often the gate had it evaluated.
-- seconds: How long those evaluations took.
-- gated: Whether the gate judged it.

with rulings as (
    from log_gated where verdict in ('keep', 'discard', 'crash')
),
spent as (
    select m.run, m.id, sum(m.seconds) as seconds
    from (
        select run, id, seconds, row_number() over (partition by run, id order by seq) as number
        from log_measured
    ) as m
    join rulings as r on r.run = m.run and r.id = m.id and m.number <= r.evaluations
    group by m.run, m.id
)
select
    j.run, j.round, j.id, j.improvement, j.phase, j.outcome, j.games, j.wins, j.losses, j.detail, j.summary,
    coalesce(j.improvement, j.summary) as idea, r.gain, r.low, r.high, r.evaluations, s.seconds,
    r.id is not null as gated
from log_judged as j
left join rulings as r on r.run = j.run and r.id = j.id
left join spent as s on s.run = j.run and s.id = j.id
order by j.run, j.seq
