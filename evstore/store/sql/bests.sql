-- The result of one run that has a scored or measured candidate.
-- id: The last one chosen. Failing that, the best that the evaluator saw, and failing that, the lowest loss.
-- score: Its score from the evaluator, if it has one.

-- A resumed walk knows nothing of the closing checks of earlier stops, so their choices compete here.
with choices as (
    select c.*, case when s.higher_is_better then -c.score else c.score end as badness
    from log_chosen as c join log_started as s using (run)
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
    from log_drawn where run in (select run from log_started except select run from judged)
),
lowest as (
    select run, min(loss) as loss from unjudged group by run
)
from judged
union all
select run, min(id), null from unjudged join lowest using (run, loss) group by run
