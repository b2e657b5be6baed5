-- An exact 0 looks like a missing value, and may pass for a perfect score.

with watched as (
    -- evstore takes a drawing's measures itself, and leaves none out.
    select run, higher_is_better from run_settings where kind != 'svg'
),
-- The first measure is the objective. Where that should rise, nothing says which way the others go.
others as (
    select run, name, position from log_named semi join (from watched where not higher_is_better) using (run)
    anti join objectives using (run, name)
    where position > 1 or run in (select run from run_settings where kind = 'custom')
),
readings as not materialized (
    select run, id, 0 as position, loss as badness from candidates semi join watched using (run)
    union all
    select run, id, position, measures[position] from log_drawn join others using (run)
    union all
    select run, id, -1, if(higher_is_better, -score, score) from evaluations join run_settings using (run)
),
-- Zero is perfect only where nothing is better.
zeroed as (
    select run, position, count(badness) as readings, min(if(badness > 0, badness, null)) as nearest
    from readings group by all having min(badness) = 0
),
near as (
    select run, position, badness, count(*) as readings, min(id) as first_id, max(id) as last_id
    from readings join zeroed using (run, position)
    where badness <= 3 * coalesce(nearest, 0)
    group by all
),
gaps as (
    select run, position, min(badness, 8) as lowest from near where badness > 0 group by all
)
select
    run,
    format(
        '{:,} of {:,} values of {} are exactly 0', zeros.readings, zeroed.readings,
        case position when 0 then 'the objective' when -1 then 'the evaluator''s score' else 'the measure ' || name end
    ) || coalesce(
        ', though the nearest others are ' || array_to_string([format('{:.4g}', if(higher_is_better, -v, v)) for v in lowest[:3]], ', '), ''
    ) || '.' as evidence,
    'Record None or NaN for a value that is missing, so that it is NULL and never wins. Check the result: it may be a failure that scored 0.' as change,
    zeros.readings as draws, list_sort(list_distinct([first_id, last_id])) as ids, name as measure, nearest
from zeroed
join (from near where badness = 0) as zeros using (run, position)
join run_settings using (run)
left join gaps using (run, position)
left join others using (run, position)
-- A search that earns a zero passes values near it, so the gap below the nearest is like the gaps above.
where (len(lowest) >= 3 and nearest >= 4 * (lowest[-1] - nearest) / (len(lowest) - 1))
    or (nearest is null and zeros.readings >= 5 and position <= 0 and not higher_is_better)
