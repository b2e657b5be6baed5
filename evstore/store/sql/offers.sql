-- One operator that could be drawn in a round. One that the run did not start with joins at its first draw.
-- round: The round.
-- operator: The operator.
-- policy_window: How many rounds the policy looks back on.
-- policy_floor: The least weight of an operator, unless there are too many for that.
-- position: Its place among the run's operators, from 1. NULL for one that joined at its first draw.

with used as (
    select distinct run, round, operator from log_drawn where origin = 'draw'
),
lists as (
    select run, 0 as since, seq, operators from log_started
    union all
    select run, round, seq, operators from log_upgraded
),
listed as (
    select
        run,
        since,
        lead(since) over (partition by run order by seq) as until,
        unnest(operators) as operator,
        generate_subscripts(operators, 1) as position
    from lists
),
arrivals as (
    from listed
    union all
    select run, min(round), null, operator, null
    from used anti join listed using (run, operator)
    where operator is not null
    group by run, operator
)
select run, round, operator, policy_window, policy_floor, position
from (select distinct run, round from used)
join arrivals using (run)
join log_started using (run)
where round >= since and round < coalesce(until, round + 1)
