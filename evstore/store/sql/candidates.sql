-- One seed, draw or merge, with a column for each measure.
-- id: Its number in the run.
-- origin: `seed`, `draw`, `merge`, or `copy` for an imported migrant. Only draws are screened and charged.
-- parent: The candidate that it was made from.
-- donor: The candidate that lent it parts.
-- round: The round that made it.
-- lane: The lane that made it.
-- operator: What made it.
-- element: The shape or file that it changed.
-- edit: What it changed.
-- verdict: What the run's screen said: `changed`, `no-op` or `invalid`.
-- same_as_parent: Whether it measures or parses as its parent, whatever the rules.
-- charged: Whether it counted against its operator.
-- admitted: Whether it lived on. NULL in an imported run whose source does not say.
-- reward: What its operator earned for it. NULL unless it was admitted.
-- loss: What admission was decided on. Lower is better, so a score is negated. NULL if it is not feasible, and in a recorded or imported run with several objectives.
-- gain: Its parent's loss less its own. With several objectives it is the largest such improvement, and if either is not feasible, the fall in infeasibility.
-- fingerprint: A hash of what its content means, where there is one.
-- bytes: What `export` writes for it, where that is known.
-- front_score: Its mean score from the evaluator. NULL unless the evaluator saw it.
-- source_id: What an imported candidate was called in its source.
-- feasible: Whether it meets the run's constraints, if there are any. NULL if it lacks one of their measures.
-- infeasibility: How far it is outside the constraints' bounds, summed over them.

with places as (
    select run /* places */ from log_named group by run
),
untold as (
    select run from log_started where kind = 'imported' except select run from log_admitted
),
scored as (
    select run, id, case when min(score) = max(score) then min(score) else avg(score) end as score
    from log_scored group by run, id
)
select
    d.run, d.id, d.origin, d.parent, d.donor, d.round, d.lane, d.operator, d.element, d.edit,
    d.verdict, d.same_as_parent, d.charged,
    case when a.id is not null then true when t.run is null then false end as admitted, a.reward,
    case when v.id is null then d.loss end as loss,
    case
        when d.gain is null or (v.id is null and pv.id is null) then d.gain
        else coalesce(pv.amount, 0) - coalesce(v.amount, 0)
    end as gain,
    d.fingerprint, d.size as bytes, s.score as front_score, d.source_id,
    case when v.id is null then true when v.amount > 0 then false end as feasible,
    case when v.id is null then 0 else v.amount end as infeasibility
    /* values */
from log_drawn as d
left join places as p on p.run = d.run
left join untold as t on t.run = d.run
left join log_admitted as a on a.run = d.run and a.id = d.id
left join scored as s on s.run = d.run and s.id = d.id
left join log_violated as v on v.run = d.run and v.id = d.id
left join log_violated as pv on pv.run = d.run and pv.id = d.parent
