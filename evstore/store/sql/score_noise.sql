-- How noisy one run's objective is, by the best evidence that the run holds. A run with none has no row.
-- noise: The typical difference between two measurements of one candidate. 0 if the objective is exact.
-- method: `repeats` (one content was measured again), `reruns` (attempts say that they changed only the seed, or nothing), `ties` (many attempts scored exactly as their parent) or `near misses` (a rough guess from the closest discards).
-- samples: How many differences it rests on.
-- ids: The attempts that are reruns.

with attempts as (
    select run, id, outcome, d.gain, regexp_matches(improvement, '(?i)^\W*((change|different|new|try) )?(random )?seed\W+\d+\W*(to|->|→)\W*\d+'
        || '|^\W*(re-?run|re-?measure|re-?test|repeat)\W+(of )?(the )?(baseline|best|current|unchanged|same)'
        || '|^\W*(clean )?(confirmation|verification|stability) (re-?)?run|^\W*noise (check|floor|test)|^\W*no (code )?changes?\b'
        || '|(verif|confirm|re-?run).*\bno code changes?\b|^\W*((try|use) |(re-?run|repeat)\W+with )?(a )?(different|new|another) (random )?seed\W*\d*\W*$'
    ) is true
    -- A rerun of an attempt that is named says how noisy the score is only if that is its parent.
    or (regexp_extract(improvement, '(?i)^\W*(?:re-?run|repeat) of \W?(\w+)(?: with (?:a )?(?:different|new|another) (?:random )?seed)?\W*$', 1)
        = (select source_id from log_drawn as p where p.run = d.run and p.id = d.parent)) is true as is_rerun
    from log_judged join log_drawn as d using (run, id)
    where d.gain is not null and outcome in ('keep', 'discard')
        and run in (select run from log_started where kind = 'imported')
),
differences as (
    select run, 1 as rank, null::bigint as id, loss, loss - lag(loss) over (partition by run, fingerprint order by id) as difference
    from log_drawn
    where fingerprint is not null and loss is not null and origin != 'copy'
        and run in (select run from log_started where kind in ('recorded', 'imported'))
    union all
    select run, 1, null, score, score - lag(score) over (partition by run, id order by seq)
    from log_scored
    where score is not null and run in (select run from log_started where kind = 'scores' except select run from log_measured)
    union all
    select run, 1, null, loss, loss - lag(loss) over (partition by run, id order by seq)
    from log_measured
    where loss is not null and phase != 'holdout'
    union all
    select run, 2, id, 0, gain from attempts where is_rerun
),
-- A sum taken in another order differs in its last digits, which is no noise. Among many, outliers do not count.
measured as (
    select
        run, rank,
        case when count(*) >= 5 then 1.4826 * median(size) else sqrt(avg(size * size)) end as noise,
        count(*) as samples,
        list(id order by id) filter (id is not null) as ids
    from (select *, case when abs(difference) <= 2e-15 * abs(loss) then 0 else abs(difference) end as size from differences)
    where difference is not null
    group by run, rank
),
-- Noise hardly ever repeats a score. Where none repeats, the closest discards are mostly edits that did nothing.
guessed as (
    select
        run, case when count(*) filter (gain = 0) >= greatest(2, 0.1 * count(*)) then 3 else 4 end as rank,
        case when rank = 3 then 0 else quantile_cont(abs(gain), 0.25) filter (outcome = 'discard') end as noise,
        count(*) filter (outcome = 'discard') as samples, null
    from attempts
    group by run
    having samples >= 8 or rank = 3
)
select run, noise, ['repeats', 'reruns', 'ties', 'near misses'][rank] as method, samples, ids
from (from measured union all from guessed)
-- A score can be exact for one seed, and still move with the seed.
qualify row_number() over (partition by run order by rank > 2, noise desc, rank) = 1
order by run
