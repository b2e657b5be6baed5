-- One ancestor of the run's best, through parents and donors, or the best itself.
-- id: The candidate.
-- parent: The candidate that it was made from.
-- donor: The candidate that lent it parts.
-- round: The round that made it.
-- operator: What made it.
-- element: The shape or file that it changed.
-- edit: What it changed.
-- loss: Its loss.
-- gain: The loss that it took off, credited once. A merge has only what its two lanes did not have apart.
-- lent: It is an ancestor only of a draw's donor. The draw that took from it has the gain.

with recursive ancestors (run, id, lent) as (
    select run, id, false from bests
    union
    select
        a.run,
        unnest([d.parent, d.donor, i.parent]),
        unnest([a.lent, a.lent or d.origin != 'merge', true])
    from ancestors as a join log_drawn as d on d.run = a.run and d.id = a.id
    left join log_inherited as i on i.run = a.run and i.id = a.id
),
found as (
    select run, id, bool_and(lent) as lent from ancestors where id is not null group by run, id
)
select
    run, id, parent, donor, round, operator, element, edit, loss, case when not lent then gain end as gain, lent
from candidates join found using (run, id)
order by run, id
