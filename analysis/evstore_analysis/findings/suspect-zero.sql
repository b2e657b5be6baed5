-- A perfect score that looks like a missing value.

-- Zero is perfect only where nothing is better. evstore takes a drawing's measures itself, and leaves none out.
with watched as (
    select run, higher_is_better from run_settings where kind != 'svg'
),
readings as not materialized (
    select run, id, 'objective' as source, 'the objective' as name, loss as badness
    from candidates semi join watched using (run)
    union all
    select run, id, 'measure', 'the measure ' || name, value
    from measures semi join (from watched where not higher_is_better) using (run)
    union all
    select run, id, 'score', 'the evaluator''s score', if(higher_is_better, -score, score)
    from evaluations join run_settings using (run)
),
zeroed as (
    select run, source, name, count(badness) as readings, count(*) filter (badness = 0) as zeros
    from readings group by all having min(badness) = 0
),
suspects as materialized (
    from readings semi join zeroed using (run, name) where badness is not null
),
nearest as (
    select run, name, min(badness, 8) as lowest, count(*) as levels
    from (select distinct run, name, badness from suspects where badness > 0)
    group by all
),
examples as (
    select run, name, min(id, 5) as ids, count(distinct id) as draws
    from suspects where badness = 0 group by all
)
select
    run,
    format('{:,} of {:,} values of {} are exactly 0', zeros, readings, name) || coalesce(
        format(', though the nearest others are {}', list_aggregate([format('{:.4g}', v) for v in lowest[:3]], 'string_agg', ', ')), ''
    ) || '.' as evidence,
    'Record None or NaN for a value that is missing, so that it is NULL and never wins. Check the result: it may be a failure that scored 0.' as change,
    draws, ids, name as subject
from zeroed left join nearest using (run, name) join examples using (run, name)
-- A search that earns a zero passes values near it, so the gap below the nearest is like the gaps above.
where (levels >= 3 and lowest[1] >= 4 * (lowest[-1] - lowest[1]) / (len(lowest) - 1))
    or (levels is null and zeros >= 5 and source != 'measure' and run not in (select run from watched where higher_is_better))
-- The objective is also one of the measures.
qualify row_number() over (partition by run, ids, zeros order by source desc) = 1
