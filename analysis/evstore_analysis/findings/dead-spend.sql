-- Model calls, epochs or a final stretch bought nothing.

-- A draw whose result an imported source has lost may have been a gain.
with known as not materialized (
    select run, id, origin from log_drawn
    where len(measures) > 0 or verdict != 'changed' or run not in (select run from run_settings where kind = 'imported')
),
scores as (
    select run, epoch, id, avg(if(higher_is_better, -score, score)) as badness
    from evaluations join run_settings using (run)
    where score is not null
    group by all
),
advanced as materialized (
    select run, id from advances
),
-- A gain of any size counts, as what is small depends on the objective's scale and offset.
gains as (
    from advanced
    union
    select run, id from log_chosen
    union
    select run, id from scores
    qualify badness < coalesce(min(badness) over (partition by run order by id rows between unbounded preceding and 1 preceding), 'inf'::double)
    union
    select run, id from log_violated where run not in (select run from advanced)
    qualify amount < coalesce(min(amount) over (partition by run order by id rows between unbounded preceding and 1 preceding), 'inf'::double)
),
last_gains as (
    select run, max(id) as last_gain, count(*) as gains
    from gains join (select run, max(id) as last_draw from log_drawn where origin = 'draw' group by run) using (run)
    where id <= last_draw
    group by run
),
-- Gains thin out even in a sound search. At this run's own pace, so many were still to be expected.
tails as (
    select
        run, last_gain, count(*) filter (origin = 'draw') as all_draws, count(*) filter (origin = 'draw' and id > last_gain) as draws,
        count(*) filter (id <= last_gain) + 0.5 as before,
        any_value(gains) * ln((before + draws) / before) / (ln(before) + 0.577) as gains_due
    from known join last_gains using (run)
    group by run, last_gain
),
calls as (
    select
        run, id, tokens, cost, seconds, gain > 0 as bought,
        not bought and id > last_gain as late,
        not bought and round > coalesce(max(round) filter (bought) over (partition by run), -1) as after_last
    from model_calls left join last_gains using (run)
    where gain is not null and run in (select run from log_chosen where score is not null union select run from log_played)
        and (id is null or (run, id) in (select run, id from known where run in (select run from log_called)))
),
idle_calls as (
    select
        run, count(*) as calls, count(*) filter (not bought) as idle, count(*) filter (after_last) as after_last,
        count(distinct id) filter (not bought) as draws, sum(tokens) filter (not bought) as tokens,
        sum(cost) filter (not bought) as dollars, sum(seconds) filter (not bought) as seconds, min(id, 5) filter (after_last) as ids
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
    from stats semi join (from epochs where best >= record) using (run, epoch)
    group by run
)
select
    run,
    'stretch' as part,
    format('The last {:,} of {:,} draws ({:.0f}%) came after the last gain, candidate {}.', draws, all_draws, 100 * draws / all_draws, last_gain) as evidence,
    'Stop when the best has not moved for a while, and spend the rest on other random seeds or other operators.' as change,
    draws, null::double as seconds, tokens, dollars, [last_gain] as ids
from tails
left join (select run, arg_max(reason, seq) as reason from log_ended group by run) using (run)
left join (select run, sum(tokens) as tokens, sum(cost) as dollars from calls where late group by run) using (run)
-- A run that stops by itself must first see a stretch without a gain.
where draws >= 30 and draws >= all_draws * if(draws >= 1000, 1 / 2, 2 / 3) and gains_due >= 3
    and not coalesce(regexp_matches(reason, '(bought|gained|promoted) nothing$'), false)
union all
select
    run,
    'epochs',
    format('{:,} epochs, with {:.0f}% of the draws, did not better the score that they started from.', epochs, 100 * e.draws / all_draws),
    'Give no budget, so that the run stops at the first epoch that buys nothing, or cap it with --epochs.',
    e.draws, seconds, null, null, []
from idle_epochs as e join tails using (run)
where epochs >= 3 and e.draws >= all_draws / 3
union all
select
    run,
    'calls',
    format('{:,} of {:,} model calls never moved the best score, among them the last {:,}.', idle, calls, after_last),
    'Cap the calls lower (--max-model-calls, in a run of evstore), or change the model or the prompt. The view model_calls shows what each call bought.',
    draws, seconds, tokens, dollars, ids
from idle_calls
-- Most calls of a sound search lead nowhere. It is a fault when they have stopped paying, or hardly ever did.
where (after_last >= 10 and after_last >= 0.5 * calls) or (idle >= 20 and idle >= 0.97 * calls)
