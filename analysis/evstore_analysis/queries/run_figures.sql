-- One run, with what it is compared on. A recorded run's objective keeps its own name and direction.

with counted as (
    select run, min(loss) as any_loss, count(same_as_parent) as screened, count(*) as candidates
    from log_drawn group by run
),
-- Only where some candidate breaks a constraint is it worth a join to leave those out.
feasible as (
    select run, min(loss) filter (v.id is null) as feasible_loss, true as is_checked
    from (from log_drawn where run in (select run from log_violated)) left join log_violated as v using (run, id)
    group by run
),
first_measures as (
    select run, arg_min(name, position) as name from log_named group by run
),
goals as (
    select
        run,
        list(name order by position) filter (role = 'objective') as objectives,
        list(higher_is_better order by position) filter (role = 'objective') as objectives_rise,
        bool_or(role = 'constraint') as constrained
    from objectives group by run
),
tasks as (
    select run, min(identity)[:12] as task from log_given where name = 'source' group by run
)
select
    run, kind, rules, random_seed, settings, digest, status, reason, started, forked_from, forked_at, best,
    higher_is_better, draws, rounds, seconds, best_score, screened, excluded, tags, note,
    case
        when kind in ('svg', 'custom') then 'loss'
        when kind = 'scores' then coalesce(settings ->> 'metric', 'score')
        else coalesce(objectives[1], first_measures.name, 'loss')
    end as objective,
    higher_is_better and kind not in ('svg', 'custom') as objective_rises,
    if(is_checked, feasible_loss, any_loss) as lowest_loss,
    if(objective_rises, 0 - lowest_loss, lowest_loss) as best_objective,
    coalesce(counted.candidates, 0) as candidates,
    objectives, objectives_rise, constrained, task, about, about ->> 'target' as target
from runs
left join counted using (run)
left join feasible using (run)
left join first_measures using (run)
left join goals using (run)
left join tasks using (run)
order by started nulls first, run
