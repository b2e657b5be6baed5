-- The newest $most attempts of a run that pass the filters, after $skipped newer ones, with what they cost.
-- A proof's own candidates, whose ids start at a billion, are listed only if they were kept or are asked for.

with chosen as (
    from /* attempts.sql */
    where (id < 1e9 or outcome = 'keep' or $operator is not null or list_contains($outcomes, 'crash'))
        and ($outcomes is null or list_contains($outcomes, outcome) or list_contains($outcomes, 'no-op') and no_op)
        and ($operator is null or operator = $operator)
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
    -- A proof may change several edits in steps, of which only the last is judged.
    coalesce(parent >= 1e9 and parent not in (select id from log_judged where run = $run), false) as joint,
    list_sum([coalesce(seconds, test_seconds), call_seconds]) as seconds
from chosen left join paid using (id) left join spent using (id)
order by round, id
