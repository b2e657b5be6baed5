-- The candidates that were a run's best in their time, thinned to about $most: its chosen results, or else its new bests.
-- Of each $stride candidates, only the best is looked at.

with chosen as (
    select id, score as value, seq as place from log_chosen where run = $run and score is not null
),
way as (
    select if(higher_is_better and kind not in ('svg', 'custom'), -1, 1) as sign from log_started where run = $run
),
blocks as (
    select arg_min(id, loss) as id, min(loss) as loss from log_drawn anti join log_violated using (run, id)
    where run = $run and $stride > 1 and loss is not null
    group by if(id < $stride, -id, id // $stride)
),
records as (
    select id, losses[1] as loss from advances where run = $run and $stride = 1
    union all
    from blocks
    qualify loss < coalesce(min(loss) over (order by id rows between unbounded preceding and 1 preceding), 'inf'::double)
),
steps as (
    from chosen
    union all
    select id, sign * loss + 0, id from records, way where not exists (from chosen)
),
numbered as (
    select *, row_number() over (order by place) as step, count(*) over () as steps from steps
),
thinned as (
    from numbered where step = 1 or step * $most // steps > (step - 1) * $most // steps
)
select id, round, origin, operator, value, exists (from chosen) as scored
from thinned join (select id, round, origin, operator from log_drawn where run = $run) using (id)
order by step
