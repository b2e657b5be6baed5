-- The best so far after each stretch of each run's first $counts candidates. Stretches are shorter at the start.
-- With $scored it is the evaluator's score, and otherwise the loss. Lower is better in both.

with limits as (
    select unnest($runs) as run, unnest($counts) as count
),
scores as (
    select run, id, avg(score) as score from log_scored group by all
    union all
    select run, id, arg_max(score, seq) from log_chosen anti join log_scored using (run, id) group by all
),
readings as (
    select run, id, loss from candidates where not $scored
    union all
    select run, id, if(higher_is_better, 0 - score, score) from scores join log_started using (run) where $scored
),
stretches as (
    select run, spent, min(loss) as loss
    from readings join limits using (run)
    asof join (select unnest($marks) as spent) as marks on id < spent
    where id < count
    group by all
)
select run, spent, min(loss) over (partition by run order by spent) as loss
from stretches
qualify loss is not null
order by spent
