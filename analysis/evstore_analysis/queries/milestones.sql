-- The candidates that were a run's best in their time, thinned to about $most: its chosen results, or else its new bests.

with chosen as (
    select id, round, score as value, seq as place from log_chosen where run = $run and score is not null
),
way as (
    select if(higher_is_better and kind not in ('svg', 'custom'), -1, 1) as sign from log_started where run = $run
),
steps as (
    from chosen
    union all
    select id, round, sign * losses[1] + 0, id from advances, way where run = $run and not exists (from chosen)
),
numbered as (
    select *, row_number() over (order by place) as step, count(*) over () as steps from steps
),
thinned as (
    from numbered where step = 1 or step * $most // steps > (step - 1) * $most // steps
)
select id, thinned.round, origin, operator, value, step, exists (from chosen) as scored
from thinned join (select id, origin, operator from log_drawn where run = $run) using (id)
order by step
