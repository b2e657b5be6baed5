-- One feasible candidate that no other dominates: none is as good on every objective and better on one. With one objective, those with the lowest loss.
-- id: The candidate.
-- round: The round that made it.
-- objectives: Its values of the run's objectives, in their order.
-- losses: The same with those that should rise negated, as hypervolume needs them.

with aims as (
    /* aims.sql */
),
feasible as (
    select run, id, round, loss, measures from log_drawn anti join log_violated using (run, id)
),
standing as (
    select run, losses from advances where overtaken_by is null
),
points as (
    select
        run, id, round, list_select(measures, places) as objectives,
        list_transform(places, lambda place, i: measures[place] * signs[i]) as losses
    from feasible join aims using (run)
),
lowest as (
    select run, losses[1] as loss from standing where len(losses) = 1
)
from points semi join standing using (run, losses)
union all
select run, id, round, [case when higher_is_better then -loss else loss end], [loss]
from feasible join lowest using (run, loss) join log_started using (run)
order by run, losses, id
