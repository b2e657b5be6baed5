-- One objective or constraint of a run. A run that evstore drives has rows only if its problem declares them.
-- name: The measure.
-- position: Its place among the run's objectives, or among its constraints, from 1.
-- role: `objective` or `constraint`.
-- higher_is_better: Whether an objective should rise.
-- low: The least value that a constraint allows, if it has one.
-- high: The greatest value that a constraint allows, if it has one.

with goals as (
    select
        run, kind, higher_is_better, settings,
        from_json(settings::json -> '$."evstore:goal"', '{
            "objectives": [{"name": "varchar", "higher_is_better": "boolean"}],
            "constraints": [{"name": "varchar", "low": "double", "high": "double"}]
        }') as goal
    from log_started
),
aims as (
    select run, unnest(goal.objectives) as aim, generate_subscripts(goal.objectives, 1) as position from goals
    union all
    select run, {'name': null, 'higher_is_better': higher_is_better}, 1 from goals
    where goal is null
        and (kind = 'recorded' or kind = 'imported' and (settings::json ->> 'objective') is not null)
),
limits as (
    select run, unnest(goal.constraints) as bound, generate_subscripts(goal.constraints, 1) as position
    from goals
)
select
    a.run, coalesce(a.aim.name, n.name) as name, a.position::int as position, 'objective' as role,
    a.aim.higher_is_better as higher_is_better, null::double as low, null::double as high
from aims as a left join log_named as n on n.run = a.run and n.position = 1
where coalesce(a.aim.name, n.name) is not null
union all
select run, bound.name, position::int, 'constraint', null, bound.low, bound.high from limits
order by run, role desc, position
