-- One operator that could be drawn in a round. One that the run did not start with joins at its first draw.
-- round: The round.
-- operator: The operator.
-- policy_window: How many rounds the policy looks back on.
-- policy_floor: The least weight of an operator, unless there are too many for that.

with used as (
    select distinct run, round, operator from log_drawn where origin = 'draw'
),
arrivals as (
    select run, operator, min(round) as since
    from (from used union all select run, 0, unnest(operators) from log_started)
    where operator is not null
    group by run, operator
)
select run, round, operator, policy_window, policy_floor
from (select distinct run, round from used)
join arrivals using (run)
join log_started using (run)
where round >= since
