-- One edit that the result of a code search holds.
-- position: Its place in the order in which they were added, from 1.
-- id: The draw that made it. The edit is what leads from `parent` to `id`.
-- parent: That draw's parent.
-- idea: Its idea, or its proposer's summary.
-- gain: What the gate believed it to gain over that parent or, if a proof's mixes measured it again, what they showed.
-- low: The low end of the gain's 95% interval.
-- high: Its high end.

with recursive line (run, id, depth) as (
    select run, id, 0 from bests where run in (select run from log_judged)
    union all
    select d.run, d.parent, l.depth + 1
    from line as l join log_drawn as d on d.run = l.run and d.id = l.id
    where d.parent is not null
),
-- An edit's last step says whether it is in or out.
steps as (
    select run, edit as id, min(depth) as depth, arg_min(operator, depth) as operator
    from (
        select run, depth, operator, case when origin = 'merge' then coalesce(donor, id) else id end as edit
        from line join log_drawn using (run, id)
        where parent is not null and (origin != 'seed' or element is not null)
    )
    group by run, edit
),
reweighed as (
    from log_reweighed qualify seq = max(seq) over (partition by run, id)
)
select
    s.run, row_number() over (partition by s.run order by s.depth desc) as position, s.id, d.parent, r.idea,
    coalesce(w.gain, r.gain) as gain, coalesce(w.low, r.low) as low, coalesce(w.high, r.high) as high
from steps as s
join log_drawn as d on d.run = s.run and d.id = s.id
left join results as r on r.run = s.run and r.id = s.id and r.phase in ('fitness', 'seed')
left join reweighed as w on w.run = s.run and w.id = s.id
where s.operator is distinct from 'prune'
order by s.run, position
