-- For each run and count, the best score among the run's first so many candidates.

with scores as (
    select run, id, avg(score) as score from log_scored group by all
    union all
    select run, id, arg_max(score, seq) from log_chosen anti join log_scored using (run, id) group by all
)
select run, if(higher_is_better, max(score), min(score)) as score
from (select unnest($runs) as run, unnest($counts) as count)
join scores using (run)
join log_started using (run)
where id < count
group by run, higher_is_better
