-- For each run and count, the lowest loss of a feasible candidate among the run's first so many.

select run, count, min(loss) as loss
from (select distinct unnest($runs) as run, unnest($counts) as count)
join log_drawn using (run)
anti join log_violated using (run, id)
where id < count
group by all
