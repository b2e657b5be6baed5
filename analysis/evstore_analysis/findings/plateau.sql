-- Many candidates differ from their parent and score the same.

-- A sum taken in another order differs in its last digits, and is still the same score.
with measured as not materialized (
    select run, id, operator, abs(gain) <= 1e-12 * abs(loss) as level
    from candidates
    where origin = 'draw' and not same_as_parent and loss is not null and gain is not null
),
by_operator as (
    select run, operator, count(*) as measured, count(*) filter (level) as level, min(id) filter (level) as id
    from measured group by all
),
flat as (
    select
        run, sum(measured)::bigint as measured, sum(level)::bigint as draws,
        first(operator order by level desc, operator) as operator, max(level) as most, min(id, 5) as ids
    from by_operator
    group by run
    having draws >= 10 and draws >= 0.4 * sum(measured)
),
spent as (
    select run, sum(tokens) as tokens
    from model_calls semi join (from measured where level and run in (select run from flat)) using (run, id)
    group by run
)
select
    run,
    format('{:,} of {:,} changed candidates ({:.0f}%) scored the same as their parent', draws, measured, 100 * draws / measured)
        || coalesce(format(', {:,} of them from {}', most, operator), '') || '.' as evidence,
    'Give the score a finer grain (partial credit, more cases, a tie-breaker), make larger edits, or keep edits away from parts that the score never reads.' as change,
    draws, tokens, ids, draws / measured as share
from flat left join spent using (run)
