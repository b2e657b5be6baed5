-- The cheap measures improve while the evaluator does not.

with checks as (
    select
        run, check_number, max(id) as id, min(loss) as loss, min(if(higher_is_better, -score, score)) as badness,
        row_number() over (partition by run order by check_number) as place
    from evaluations join (select run, id, loss from candidates) using (run, id) join run_settings using (run)
    -- A code search has no cheap measure: its loss is the evaluator's score.
    where score is not null and loss is not null and kind not in ('games', 'scores')
    group by run, check_number
),
-- The median of the last three checks, so that one noisy score decides nothing.
endings as (
    select
        run, max(place) as checks, max(id) as last_id,
        list_median(arg_max(loss, place, 3)) as last_loss,
        list_median(arg_max(badness, place, 3)) as last_badness,
        max(loss) - min(loss) as loss_span, max(badness) - min(badness) as badness_span
    from checks group by run
),
stalls as (
    from checks join endings using (run)
    where badness <= last_badness + 0.005 * badness_span and place <= checks - 3
),
-- Both are measured against their own ranges, so that neither's scale or offset matters.
drifts as (
    select *, (loss - last_loss) / nullif(loss_span, 0) as fall from stalls
    where fall >= 0.2 or (fall > 0 and badness_span > 0 and last_badness - badness >= 0.2 * badness_span)
    qualify place = min(place) over (partition by run)
),
since as (
    select c.run, count(*) as draws
    from candidates as c join drifts as d on c.run = d.run and c.id > d.id
    where origin = 'draw'
    group by c.run
)
select
    run,
    format(
        'Over the last {:,} of {:,} checks the loss fell from {:.6g} to {:.6g}{}, while the evaluator went from {:.4g} to {:.4g} ({} is better).',
        checks - place, checks, loss, last_loss, coalesce(format(' ({:.0f}% of its range)', 100 * fall), ''),
        if(higher_is_better, -badness, badness), if(higher_is_better, -last_badness, last_badness),
        if(higher_is_better, 'higher', 'lower')
    ) as evidence,
    'The measures reward something that the evaluator does not. Compare the candidates at both ends, then mend the measures, or stop when the evaluator stalls.' as change,
    coalesce(draws, 0) as draws, [id, last_id] as ids, check_number as since_check, fall as loss_fall
from drifts left join since using (run) join run_settings using (run)
