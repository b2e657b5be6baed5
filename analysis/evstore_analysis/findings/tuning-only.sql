-- Paid calls only changed numbers.

-- An attempt in an agent's log was paid for, though the log may not say how much.
with paid as (
    select run, id, sum(tokens) as tokens, sum(cost) as dollars
    from (
        select run, id, tokens, cost from model_calls
        union all
        select run, id, null, null from results join run_settings using (run)
        where (settings ->> 'proposer') = 'agent' or (kind = 'imported' and improvement is not null)
    )
    group by all
),
-- With its numbers masked, each line that such an edit removes is one that it adds.
masked as (
    select
        run, id, regexp_replace(line, '(^|\s)(#|// ).*', '') as code, change,
        regexp_replace(regexp_replace(code, '-?\b(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?', '0', 'g'), '\s', '', 'g') as shape,
        regexp_replace(regexp_replace(code, '(^|[^\w.])1($|[^\w.])', '\10\2', 'g'), '\s', '', 'g') as switches
    from changed_lines semi join paid using (run, id)
    semi join (from log_drawn where same_as_parent is not true) using (run, id)
    where shape != ''
),
-- To turn a 0 into a 1 is to throw a switch, as with True and False.
switching as (
    select run, id
    from (select run, id, switches, sum(change) as change from masked group by all)
    group by all having bool_and(change = 0)
),
edits as (
    select run, id, bool_and(change = 0) and (run, id) not in (select run, id from switching) as tunes
    from (select run, id, shape, sum(change) as change from masked group by all)
    group by run, id
),
counted as (
    select
        run, count(*) as edits, count(*) filter (tunes) as draws, sum(tokens) filter (tunes) as tokens,
        sum(dollars) filter (tunes) as dollars, min(id, 5) filter (tunes) as ids
    from edits join paid using (run, id)
    group by run
)
select
    run,
    format('{:,} of {:,} paid edits ({:.0f}%) changed nothing but numbers.', draws, edits, 100 * draws / edits) as evidence,
    'Tune the numbers with an optimiser that needs no model, such as Optuna or CMA-ES, and ask the model for changes of structure.' as change,
    draws, tokens, dollars, ids, draws / edits as share
from counted
where draws >= 5 and draws >= 0.4 * edits
