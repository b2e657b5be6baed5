-- Model calls, epochs or a final stretch bought nothing.

with drawn as (
    select
        run, count(*) filter (origin = 'draw') as all_draws, min(loss) as lowest,
        arg_min(loss, id) filter (loss is not null) as first_loss
    from candidates group by run
),
scores as (
    select run, epoch, id, avg(if(higher_is_better, -score, score)) as badness
    from evaluations join run_settings using (run)
    where score is not null
    group by all
),
-- The last gain is where the loss and the evaluator had both come within a thousandth of their best.
arrivals as (
    select run, min(id) as id from candidates join drawn using (run)
    where loss <= lowest + 0.001 * least(abs(lowest), first_loss - lowest)
    group by run
    union all
    select run, min(id) from (
        from scores window whole as (partition by run)
        qualify badness <= min(badness) over whole
            + 0.001 * least(abs(min(badness) over whole), max(badness) over whole - min(badness) over whole)
    ) group by run
    union all
    select run, id from bests join run_settings using (run) where kind = 'games'
),
last_gains as (
    select run, max(id) as last_gain from arrivals group by run
),
tails as (
    select run, last_gain, count(*) as draws
    from candidates join last_gains using (run)
    where origin = 'draw' and id > last_gain
    group by all
),
calls as (
    select
        run, id, tokens, seconds, gain > 0 as bought,
        not bought and id > coalesce(last_gain, -1) as late,
        not bought and round > coalesce(max(round) filter (bought) over (partition by run), -1) as after_last
    from model_calls left join last_gains using (run)
    where gain is not null
),
idle_calls as (
    select
        run, count(*) as calls, count(*) filter (not bought) as idle, count(*) filter (after_last) as after_last,
        count(distinct id) filter (not bought) as draws, sum(tokens) filter (not bought) as tokens,
        sum(seconds) filter (not bought) as seconds, min(id, 5) filter (after_last) as ids
    from calls group by run
),
epochs as (
    select run, epoch, min(badness) as best, min(best) over (
        partition by run order by epoch rows between unbounded preceding and 1 preceding
    ) as record
    from scores group by run, epoch
),
idle_epochs as (
    select run, count(distinct epoch) as epochs, sum(draws)::bigint as draws, sum(seconds) as seconds
    from stats semi join (from epochs where best >= record - 0.001 * abs(record)) using (run, epoch)
    group by run
)
select
    run,
    'stretch' as part,
    format('The last {:,} of {:,} draws ({:.0f}%) came after the last gain, candidate {}.', t.draws, all_draws, 100 * t.draws / all_draws, last_gain) as evidence,
    'Stop when the best has not moved for a while, and spend the rest on other random seeds or other operators.' as change,
    t.draws, null::double as seconds, tokens, [last_gain] as ids
from tails as t
join drawn using (run)
left join (select run, arg_max(reason, seq) as reason from log_ended group by run) using (run)
left join (select run, sum(tokens) as tokens from calls where late group by run) using (run)
-- In a short run, gains are far apart by chance. A run that stops by itself must first see a stretch without a gain.
where t.draws >= 30 and t.draws >= all_draws * if(t.draws >= 1000, 1 / 2, 2 / 3)
    and not coalesce(regexp_matches(reason, '(bought|gained|promoted) nothing$'), false)
union all
select
    run,
    'epochs',
    format('{:,} epochs, with {:.0f}% of the draws, did not better the score that they started from.', epochs, 100 * draws / all_draws),
    'Give no budget, so that the run stops at the first epoch that buys nothing, or cap it with --epochs.',
    draws, seconds, null, []
from idle_epochs join drawn using (run)
where epochs >= 3 and draws >= all_draws / 3
union all
select
    run,
    'calls',
    format('{:,} of {:,} model calls never moved the best score, among them the last {:,}.', idle, calls, after_last),
    'Cap the calls lower (--max-model-calls, in a run of evstore), or change the model or the prompt. The view model_calls shows what each call bought.',
    draws, seconds, tokens, ids
from idle_calls
-- Most calls of a sound search lead nowhere. It is a fault when they have stopped paying, or hardly ever did.
where (after_last >= 10 and after_last >= 0.5 * calls) or (idle >= 20 and idle >= 0.97 * calls)
