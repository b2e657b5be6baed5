-- The result of one run that has a feasible candidate with a score or its objectives.
-- id: The last one chosen. Failing that, the best that the evaluator saw, and failing that, the lowest loss or, with several objectives, the most balanced point of the front.
-- score: Its score from the evaluator, if it has one.

-- A resumed walk knows nothing of the closing checks of earlier stops, so their choices compete here.
with choices as (
    select c.*, case when s.higher_is_better then -c.score else c.score end as badness
    from (from log_chosen anti join log_violated using (run, id)) as c join log_started as s using (run)
    left join log_ended as e on e.run = c.run and e.seq = c.seq + 1 and s.kind in ('svg', 'custom')
    qualify e.seq is not null or c.seq = max(c.seq) over (partition by c.run)
),
chosen as (
    select run, id, score from choices
    qualify row_number() over (partition by run order by badness, seq desc) = 1
),
scores as (
    select run, id, avg(score) as score, avg(case when higher_is_better then -score else score end) as badness
    from log_scored join log_started using (run)
    anti join chosen using (run)
    anti join log_violated using (run, id)
    where score is not null
    group by run, id
),
scored as (
    select run, id, score from scores qualify row_number() over (partition by run order by badness, id) = 1
),
judged as (
    from chosen union all from scored
),
unjudged as (
    select run from log_started except select run from judged
),
-- Each objective is scaled to the front's range, and the point whose worst objective is best wins.
coordinates as (
    select d.run, d.id, o.position, d.measures[n.position] * case when o.higher_is_better then -1 else 1 end as loss
    from log_drawn as d
    semi join (from log_advanced semi join unjudged using (run)) as a on a.run = d.run and a.id = d.id
    anti join (
        from log_overtaken as o semi join log_drawn as w on w.run = o.run and w.id = o.overtaken_by
    ) as beaten on beaten.run = d.run and beaten.id = d.id
    join objectives as o on o.run = d.run and o.role = 'objective'
    join log_named as n on n.run = o.run and n.name = o.name
),
scaled as (
    select run, id, coalesce((loss - min(loss) over aim) / nullif(max(loss) over aim - min(loss) over aim, 0), 0) as share
    from coordinates
    window aim as (partition by run, position)
),
balanced as (
    select run, id from scaled group by run, id
    qualify row_number() over (partition by run order by max(share), min(share), id) = 1
),
ranked as (
    select run, id, loss from log_drawn anti join log_violated using (run, id)
    where run in (select run from unjudged except select run from log_advanced)
),
lowest as (
    select run, min(loss) as loss from ranked group by run
)
from judged
union all
select run, id, null from balanced
union all
select run, min(id), null from ranked join lowest using (run, loss) group by run
