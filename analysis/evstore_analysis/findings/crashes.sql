-- Many draws crashed, or made nothing that could be measured.

-- A code search's own mutations are blind and free, and many are expected to fail.
with judged as not materialized (
    select run, id from log_drawn
    where origin = 'draw' and run in (select run from crashes)
        and (run in (select run from run_settings where kind not in ('scores', 'games')) or (run, id) in (select run, id from log_called))
),
causes as (
    select run, cause, count(*) as draws, min(id) as id from crashes semi join judged using (run, id) group by all
),
crashed as (
    select
        run, sum(draws)::bigint as draws,
        list({'cause': cause, 'draws': draws, 'id': id} order by draws desc, id)[:20] as causes
    from causes group by run
),
totals as (
    select run, count(*) as all_draws from judged group by run
),
spent as (
    select run, sum(tokens) as tokens, sum(cost) as dollars from model_calls semi join crashes using (run, id) group by run
)
select
    run,
    format(
        '{:,} of {:,} draws ({:.0f}%) failed. By cause: {}{}.', draws, all_draws, 100 * draws / all_draws,
        array_to_string([format('{} ({:,})', rtrim(c.cause, '.'), c.draws) for c in causes[:3]], '; '),
        if(len(causes) > 3, '; and others', '')
    ) as evidence,
    'Mend the commonest cause, tell the proposer about it, or catch it with a cheap check before the evaluation. The view crashes has each one.' as change,
    draws, tokens, dollars, [c.id for c in causes[:5]] as ids, draws / all_draws as share, causes
from crashed join totals using (run) left join spent using (run)
where draws >= 3 and draws >= 0.1 * all_draws
