-- The newest $most attempts of a run that pass the filters, after $skipped newer ones, with what they cost.
-- A proof's tries at taking an edit out are listed only if one was kept, or if the operator `prune` is asked for.

with chosen as (
    from /* attempts.sql */
    where ($outcomes is null or list_contains($outcomes, outcome) or list_contains($outcomes, 'no-op') and no_op)
        and if($operator is null, not (origin = 'merge' and operator = 'prune' and outcome in ('discard', 'merge')), operator = $operator)
        and ($words is null or contains(lower(concat_ws(' ', idea, operator, cause, edit)), lower($words)))
    order by round desc, id desc
    limit $most offset $skipped
),
paid as (
    select id, sum(cost) as cost, sum(tokens) as tokens, sum(seconds) as call_seconds
    from model_calls where run = $run group by id
),
-- A crash has no ruling that says how many evaluations were its own.
spent as (
    select id, sum(seconds) as test_seconds
    from (
        select id, seconds from log_played where run = $run
        union all select id, seconds from log_measured where run = $run and loss is null
    )
    group by id
)
select
    chosen.* exclude (loss, seconds), cost, tokens,
    list_sum([coalesce(seconds, test_seconds), call_seconds]) as seconds
from chosen left join paid using (id) left join spent using (id)
order by round, id
