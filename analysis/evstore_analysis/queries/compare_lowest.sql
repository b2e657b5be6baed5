-- For each run and count, the lowest loss among the run's first so many candidates.

select run, count, min(loss) as loss
from (select distinct unnest($runs) as run, unnest($counts) as count)
join log_drawn using (run)
where id < count
group by all
