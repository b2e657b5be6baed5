-- Each operator's mean weight in each of up to 80 stretches of rounds.

with weights as (
    select *, round // (max(round) over () // 80 + 1) as stretch from policy where run = $run
)
select min(min(round)) over (partition by stretch) as round, operator, sum(weight) as amount
from weights
group by stretch, operator
