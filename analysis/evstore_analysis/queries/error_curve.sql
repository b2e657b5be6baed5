-- The lowest loss so far, at no more than $points places in each run, closer together at its start.

with shown as not materialized (
    select run, id, loss from candidates where run in (select unnest($runs))
),
lengths as (
    select run, max(id) + 1 as length from shown group by run
),
stretches as (
    select run, max(id) as candidate, min(loss) as loss
    from shown join lengths using (run)
    group by run, floor(sqrt(id / length) * ($points - 1))
)
select run, candidate, min(loss) over (partition by run order by candidate) as lowest
from stretches
qualify lowest is not null
order by run, candidate
