-- What a run started from: its best first seed or, if it has no seed, its first feasible candidate with a loss. And its result's loss.

with feasible as not materialized (
    select id, loss, origin, round from log_drawn anti join log_violated using (run, id) where run = $run
),
opening as (
    from feasible where origin = 'seed'
    qualify round = min(round) over ()
),
scores as (
    select id, avg(score) as score, avg(if(higher_is_better, -score, score)) as badness
    from log_scored join log_started using (run)
    where run = $run and id in (select id from opening)
    group by id
),
firsts as (
    select id, loss, score, badness, 0 as rank from opening left join scores using (id)
    where coalesce(loss, score) is not null
    union all
    (select id, loss, null, null, 1 from feasible where loss is not null order by id limit 1)
)
select
    id, score, loss,
    (select min(loss) from firsts where rank = (select min(rank) from firsts)) as lowest_loss,
    (select min(loss) from log_drawn where run = $run and id = $best) as best_loss
from firsts
order by rank, badness, loss, id
limit 1
