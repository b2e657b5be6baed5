-- One finding that could not be looked for in one run, and what the run lacks for it.

with drawn as (
    select
        run,
        count(*) as draws,
        count(same_as_parent) filter (parent is not null) > 0 as screened,
        count(gain) > 0 or count(fingerprint) filter (parent is null) > 0 as compared,
        min(operator) < max(operator) as operators,
        count(fingerprint) + count(edit) > 0 as contents,
        count(loss) + count(gain) > 0 or run in (select run from objectives) as objective
    from log_drawn where origin = 'draw' group by run
),
facts as (
    select
        run, kind, drawn.* exclude (run),
        run in (select run from log_played) as games,
        run in (select run from log_scored group by run having count(distinct check_number) filter (score is not null) > 3) as checks,
        run in (select run from log_scored group by run, id having count(score) > 1) as rescored,
        run in (select run from score_noise) as noise,
        run in (select run from changed_lines) as lines,
        run in (select run from log_called union select run from log_judged where improvement is not null) as paid,
        kind in ('svg', 'custom') as walked,
        kind in ('recorded', 'imported') as undriven
    from run_settings left join drawn using (run)
),
needs as (
    select run, draws, unnest([
        {'finding': 'paid-no-ops', 'missing': if(screened, null, 'parents, with content or measures to compare')},
        {'finding': 'plateau', 'missing': if(not objective, 'an objective', if(compared, null, 'parents or content'))},
        {'finding': 'idle-favourite', 'missing': if(not objective, 'an objective', if(operators, null, 'two or more operators'))},
        {'finding': 'repeats', 'missing': if(contents and kind != 'svg', null, 'each candidate''s content')},
        {'finding': 'proxy-drift', 'missing': if(checks and objective and (walked or undriven), null, 'four checks by a second, truer evaluator')},
        {'finding': 'dead-spend', 'missing': if(objective or games, null, 'an objective')},
        {'finding': 'lucky-pass', 'missing': if(games or rescored, null, 'games, or an evaluator''s repeated scores')},
        {'finding': 'suspect-zero', 'missing': if(objective or run in (select run from log_named), null, 'measures')},
        {'finding': 'within-noise', 'missing': if(not objective, 'an objective', if(noise, null, 'a candidate measured twice, or an attempt described as a rerun'))},
        {'finding': 'crashes', 'missing': null},
        {'finding': 'cycling', 'missing': if(lines, null, 'programs or diffs')},
        {'finding': 'tuning-only', 'missing': if(not lines, 'programs or diffs', if(paid, null, 'model calls'))},
        {'finding': 'refused', 'missing': if(walked or undriven, 'a record of refusals', null)}
    ], recursive := true)
    from facts
)
select run, finding, if(draws is null, 'draws', missing) as missing
from needs
where draws is null or missing is not null
