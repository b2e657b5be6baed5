-- One figure of a run, by the same definition under any rules.
-- measure: The figure's name.
-- value: Its value. NULL where it does not apply to the run, or the run is too short.

with drawn as (
    select
        run,
        avg(same_as_parent::int) filter (verdict = 'changed') as measured_as_parent,
        avg(same_as_parent::int) as no_op_draws,
        sum(coalesce(reward, 0) * same_as_parent::int) / nullif(sum(reward), 0) as no_op_reward,
        count(*) filter (same_as_parent) as null_diffs,
        count(*) filter (same_as_parent and verdict = 'changed' and loss is not null) as evaluated,
        count(*) filter (same_as_parent and admitted) as admitted
    from candidates
    where origin = 'draw'
    group by run
),
reordered as (
    select run, avg(weight) as weight
    from policy join run_settings using (run)
    where operator = 'reorder' and round >= policy_window
    group by run
),
traits as (
    select
        t.run,
        max(t.value) filter (t.name = 'stacked_translates' and t.id = b.id) as stacked_translates,
        sum(t.value) filter (t.name = 'relative_path_elements' and d.round = 0) as relative_path_elements
    from log_described as t
    left join bests as b on b.run = t.run
    left join (from log_drawn where origin = 'seed') as d on d.run = t.run and d.id = t.id
    group by t.run
),
kept as (
    select run, count(size) as files, sum(size) as bytes
    from log_drawn semi join keepers using (run, id)
    group by run
),
null_results as (
    select run, sum(games) as games, count(*) filter (outcome = 'fitness-pass') as passed
    from results semi join (from log_drawn where same_as_parent) using (run, id)
    where phase = 'fitness'
    group by run
),
figures as (
    select
        run,
        drawn.measured_as_parent,
        drawn.no_op_draws,
        drawn.no_op_reward,
        reordered.weight as reorder_weight,
        traits.stacked_translates,
        traits.relative_path_elements,
        nullif(kept.files, 0) as node_files,
        kept.bytes as node_bytes,
        bests.score as evaluator_score,
        case when kind in ('games', 'scores') then drawn.null_diffs end as null_diffs,
        case kind
            when 'games' then coalesce(null_results.games, 0) when 'scores' then drawn.evaluated
        end as games_on_null_diffs,
        case kind
            when 'games' then coalesce(null_results.passed, 0) when 'scores' then drawn.admitted
        end as null_diffs_passed
    from log_started
    left join drawn using (run)
    left join reordered using (run)
    left join traits using (run)
    left join kept using (run)
    left join bests using (run)
    left join null_results using (run)
)
select run, measure, value
from (select run, columns(* exclude (run))::double from figures)
unpivot include nulls (value for measure in (columns(* exclude (run))))
