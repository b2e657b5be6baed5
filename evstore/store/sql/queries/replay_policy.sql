-- The weights that the view gives for driven runs, where it works them out because the log has none.
select run, round, list(operator) as operators, list(weight) as weights
from policy
semi join (from log_folded where weights is null) using (run, round)
group by run, round
