-- The best in each stretch of each run's first $counts candidates. The stretches end at $marks,
-- which from 16,384 on are multiples of 256, so that a long run is thinned before it is searched.
-- With $scored it is the evaluator's score, and otherwise the loss. Lower is better in both.

with limits as (
    select unnest($runs) as run, unnest($counts) as count
),
readings as (
    select run, max(id) as id, min(loss) as loss
    from log_drawn anti join log_violated using (run, id) join limits using (run)
    where not $scored and id < count
    group by run, if(id < 16384, id, id | 255)
    union all
    select run, id, if(higher_is_better, 0 - score, score) from /* feasible_scores.sql */ join log_started using (run)
    where $scored
)
select run, spent, min(loss) as loss
from readings join limits using (run)
asof join (select unnest($marks) as spent) as marks on id < spent
where id < count and loss is not null
group by all
