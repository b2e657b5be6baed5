-- The weight of one operator in a round. For a driven run, it is what the round was drawn by.
-- round: The round.
-- operator: The operator.
-- weight: As logged. Where none was logged, the floor plus its share of the reward per charged draw in the window. A round's weights sum to 1.

with unlogged as (
    select run from log_started where kind in ('recorded', 'imported')
    union
    select run from log_folded where weights is null
),
rounds as (
    select run, round, max(policy_window) as policy_window, max(reward) > 0 as rewarded
    from (
        select run, round, policy_window, 0 as reward from offers
        union all
        select run, round, null, reward from charges
    )
    semi join unlogged using (run)
    group by run, round
),
-- A window with no reward leaves the weights as they were, so look at the last one that had some.
windows as (
    select
        run,
        round,
        policy_window,
        least(round, max(case when rewarded then round end) over earlier + policy_window) as ending
    from rounds
    window earlier as (partition by run order by round rows between unbounded preceding and 1 preceding)
),
-- Integers, so that the order of adding cannot change a weight.
rates as (
    select w.run, w.round, c.operator, sum(c.reward) * 1048576 // nullif(sum(c.charged), 0) as rate
    from (select run, round, unnest(range(ending - policy_window, ending)) as past from windows) as w
    join charges as c on c.run = w.run and c.round = w.past
    group by all
),
shares as (
    select
        run,
        round,
        operator,
        position,
        coalesce(rate, 0)::double / nullif(sum(rate) over this_round, 0)::double as share,
        count(*) over this_round as operators,
        least(policy_floor, 0.5::double / operators) as floor
    from offers left join rates using (run, round, operator)
    window this_round as (partition by run, round)
)
select
    run,
    round,
    operator,
    coalesce(weights[position], floor + (1 - operators * floor) * share, 1 / operators) as weight
from shares left join log_folded using (run, round)
