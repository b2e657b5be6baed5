-- One feasible candidate that no earlier one had matched or beaten on every objective: a new best, or a new point of the front.
-- id: The candidate.
-- round: The round that made it.
-- losses: Its objectives in order, with those that should rise negated. With one objective, its loss.
-- overtaken_by: The first later candidate that beat it. NULL while it is on the front.

with aims as (
    /* aims.sql */
),
ranked as (
    select run, id, round, loss, id // 1024 as block
    from log_drawn anti join log_violated using (run, id)
    where loss is not null and run in (select run from log_started except select run from aims)
),
-- Most blocks of a long run hold no new best, and leaving them out spares a sort of every candidate.
blocks as (
    select run, block, min(loss) as lowest from ranked group by run, block
    qualify lowest < coalesce(min(lowest) over (
        partition by run order by block rows between unbounded preceding and 1 preceding
    ), 'inf'::double)
),
records as (
    select run, id, round, loss from ranked semi join blocks using (run, block)
    qualify loss < coalesce(min(loss) over (
        partition by run order by id rows between unbounded preceding and 1 preceding
    ), 'inf'::double)
),
overtaken as (
    select o.* from log_overtaken as o semi join log_drawn as d on d.run = o.run and d.id = o.overtaken_by
)
select run, id, round, [loss] as losses, lead(id) over (partition by run order by id) as overtaken_by
from records
union all
select run, id, round, list_transform(places, lambda place, i: measures[place] * signs[i]), overtaken_by
from log_drawn join log_advanced using (run, id) join aims using (run) left join overtaken using (run, id)
order by run, id
