-- Gains were kept that cannot be told from noise.

-- In a run that does not say what it kept, each new best is a keep. A run behind the gate is judged by its proof.
with keeps as (
    select run, id, d.gain from log_judged join log_drawn as d using (run, id)
    where outcome = 'keep' and d.gain is not null and run in (select run from run_settings where kind = 'imported')
    union all
    select run, id, lag(losses[1]) over (partition by run order by id) - losses[1] from advances
    where len(losses) = 1
        and run in (select run from score_noise where noise > 0 except select run from log_judged where outcome in ('keep', 'discard'))
),
counted as (
    select
        run, noise, method, samples, count(*) as keeps, count(*) filter (abs(gain) < noise) as draws,
        min(id, 5) filter (abs(gain) < noise) as ids
    from keeps join score_noise as n using (run)
    where gain is not null and not list_contains(coalesce(n.ids, []), id)
    group by all
)
select
    run,
    format('{:,} of {:,} kept changes moved the objective by less than its noise, {}. ', draws, keeps, format(if(noise < 100, '{:.2g}', '{:,.0f}'), noise)) || case method
        when 'repeats' then format('That is how far two measurements of the same content differ (pairs: {:,}).', samples)
        when 'reruns' then format('That is how far it moved in attempts that changed only the seed, or nothing (attempts: {:,}).', samples)
        else format('Nothing was measured twice, so that is only a guess: a quarter of the {:,} discards came that close to their parent.', samples)
    end as evidence,
    'Measure the result and the baseline again, several times each, before you trust the gain. `evstore try` measures each edit until it is clear.' as change,
    draws, ids, noise, method, samples, keeps
from counted
where if(method = 'near misses', draws >= 3 and draws >= keeps / 3, draws >= 2 and draws >= keeps / 5)
union all
select
    run,
    format('The result holds {:,} kept edits, but in fresh measurements its gain is {:.2g}, with a 95% interval from {:.2g} to {:.2g}.', keeps, gain, low, high),
    'Make the score less noisy, raise `repeats`, or search on for a larger gain.',
    keeps, kept.ids, noise, 'proof', evaluations, keeps
from gains
join (select run, count(*) as keeps, min(id, 5) as ids from kept_edits group by run) as kept using (run)
join score_noise using (run)
where not proved and not exact
