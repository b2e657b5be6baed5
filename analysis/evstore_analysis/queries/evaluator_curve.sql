-- The best score of each check, placed at the newest candidate scored so far, at no more than $points places a run.

with checks as (
    select
        run, check_number, higher_is_better, min(if(higher_is_better, -score, score)) as badness,
        max(max(id)) over (partition by run order by check_number) as candidate
    from (
        select run, check_number, id, avg(score) as score from evaluations
        where score is not null and run in (select unnest($runs))
        group by all
    )
    join run_settings using (run)
    group by run, check_number, higher_is_better
),
stretches as (
    select *, ntile($points) over (partition by run order by check_number) as stretch from checks
)
select run, max(candidate) as candidate, if(higher_is_better, 0 - min(badness), min(badness)) as score, stretch
from stretches
group by run, stretch, higher_is_better
order by run, stretch
