-- One candidate that is worth a file. A run that has a candidate has at least one.
-- id: The candidate.
-- reason: `best`, `milestone` (it was the best, or took the loss past another tenth), `front` (of several objectives), `evaluated`, `admitted` under keep=before, or `latest` in a run with no best.

with living as (
    select d.run, d.id, d.round, d.loss from log_drawn as d semi join log_admitted using (run, id)
    where d.size is not null
),
lowest as (
    select run, round, min(loss) as loss from living where loss > 0 group by run, round
),
steps as (
    select *, floor(ln(loss) / ln(1.1)) as step from lowest
    qualify step < coalesce(min(step) over (
        partition by run order by round rows between unbounded preceding and 1 preceding
    ), 'inf'::double)
),
reasons as (
    select run, id, 1 as rank from bests
    union all select run, id, 2 from log_chosen
    union all select run, min(id), 2 from living semi join steps using (run, round, loss) group by run, round
    union all select run, id, 3 from log_advanced anti join log_overtaken using (run, id)
    semi join log_drawn using (run, id)
    union all select run, id, 4 from log_scored
    union all select run, id, 5 from log_admitted
    where run in (select run from run_settings where (settings ->> 'keep') = 'before')
    union all select run, max(id), 6 from log_drawn
    where run in (select run from log_started except select run from bests)
    group by run
)
select run, id, ['best', 'milestone', 'front', 'evaluated', 'admitted', 'latest'][min(rank)] as reason
from reasons
group by run, id
order by run, id
