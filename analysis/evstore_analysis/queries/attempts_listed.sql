-- The newest $most attempts of a run that pass the filters, after $skipped newer ones, with what they cost.

with chosen as (
    from /* attempts.sql */
    where ($outcomes is null or list_contains($outcomes, outcome) or list_contains($outcomes, 'no-op') and no_op)
        and ($operator is null or operator = $operator)
        and ($words is null or contains(lower(concat_ws(' ', idea, operator, cause)), lower($words)))
    order by round desc, id desc
    limit $most offset $skipped
),
paid as (
    select id, sum(cost) as cost, sum(tokens) as tokens from model_calls where run = $run group by id
)
select chosen.* exclude (loss), cost, tokens from chosen left join paid using (id) order by round, id
