-- What one operator was charged and paid in a round in which it was drawn.
-- round: The round.
-- operator: The operator.
-- draws: Its draws.
-- charged: Those that count against it.
-- reward: What they earned.

select
    run,
    round,
    operator,
    count(*) as draws,
    count(*) filter (charged) as charged,
    coalesce(sum(reward), 0)::bigint as reward
from candidates
where origin = 'draw' and operator is not null
group by run, round, operator
