-- For each run and count, the best score of a feasible candidate among the run's first so many.

select run, if(higher_is_better, max(score), min(score)) as score
from (select unnest($runs) as run, unnest($counts) as count)
join /* feasible_scores.sql */ using (run)
join log_started using (run)
where id < count
group by run, higher_is_better
