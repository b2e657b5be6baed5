-- The best so far after each stretch of each run's first $counts candidates. The stretches end at $marks,
-- which from 16,384 on are multiples of 256, so that a long run is thinned before it is searched.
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
    select run, max(id) as id, min(loss) as loss
    from log_drawn join limits using (run)
    where not $scored and id < count
    group by run, if(id < 16384, id, id | 255)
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
