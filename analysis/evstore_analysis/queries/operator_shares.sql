-- Each operator's draws in each of up to 40 stretches of a run, of at least 10 candidates.

with drawn as not materialized (
    select id, coalesce(operator, 'unnamed') as operator from candidates where run = $run and origin = 'draw'
)
select id - id % (select greatest(max(id) // 40 + 1, 10) from drawn) as candidate, operator, count(*) as amount
from drawn
group by all
