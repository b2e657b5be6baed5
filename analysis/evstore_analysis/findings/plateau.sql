-- Many candidates differ from the one that they followed, and score the same.

-- A sum taken in another order differs in its last digits, and is still the same score.
with widths as (
    select run, count(*) as objectives from objectives where role = 'objective' group by run having count(*) > 1
),
measured as not materialized (
    select run, id, operator, abs(gain) <= 2e-15 * abs(loss) as level
    from log_drawn
    where origin = 'draw' and same_as_parent is not true and loss is not null and gain is not null
    union all
    select d.run, d.id, d.operator, d.measures[:objectives] = p.measures[:objectives]
    from log_drawn as d join widths using (run) join log_drawn as p on p.run = d.run and p.id = d.parent
    where d.origin = 'draw' and d.same_as_parent is not true and d.gain is not null
    union all
    -- A draw with no parent is set beside the one before it.
    select run, id, operator, point = lag(point) over in_turn
    from (
        select *, if(objectives is null, [loss], measures[:objectives]) as point from log_drawn left join widths using (run)
        where origin = 'draw' and parent is null and fingerprint is not null and point[1] is not null
    )
    window in_turn as (partition by run order by id)
    qualify fingerprint != lag(fingerprint) over in_turn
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
    select run, sum(tokens) as tokens, sum(cost) as dollars
    from model_calls semi join (from measured where level and run in (select run from flat)) using (run, id)
    group by run
)
select
    run,
    format('{:,} of {:,} changed candidates ({:.0f}%) scored the same as the one that they followed', draws, measured, 100 * draws / measured)
        || coalesce(format(', {:,} of them from {}', most, operator), '') || '.' as evidence,
    'Give the score a finer grain (partial credit, more cases, a tie-breaker), make larger edits, or keep edits away from parts that the score never reads.' as change,
    draws, tokens, dollars, ids, draws / measured as share
from flat left join spent using (run)
