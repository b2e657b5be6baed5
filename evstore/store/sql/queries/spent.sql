-- What each of a run's calls cost, in dollars. One that reached no server and names no cost is left out.
select key, try_cast(answer::json ->> 'cost' as double) as cost
from log_answered
where run = $run and kind = 'model' and (cost is not null or (answer::json ->> 'unreached') is null)
