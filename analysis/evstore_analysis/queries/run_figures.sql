-- One run, with what it is compared on. A recorded run's objective keeps its own name and direction.

with lowest as (
    select run, min(loss) as loss, count(same_as_parent) as screened from candidates group by run
),
objectives as (
    select run, arg_min(name, position) as name from log_named group by run
)
select
    run, kind, rules, random_seed, settings, digest, status, reason, started, forked_from, forked_at, best,
    higher_is_better, draws, seconds, best_score, screened,
    if(kind in ('svg', 'custom'), 'loss', coalesce(objectives.name, 'loss')) as objective,
    higher_is_better and kind not in ('svg', 'custom') as objective_rises,
    if(objective_rises, 0 - loss, loss) as best_objective
from runs left join lowest using (run) left join objectives using (run)
order by started, run
