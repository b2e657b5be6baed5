-- The score of each feasible candidate that has one: the mean of its checks, or else the one that it was chosen with.

with scores as (
    select run, id, avg(score) as score from log_scored group by all
    union all
    select run, id, arg_max(score, seq) from log_chosen anti join log_scored using (run, id) group by all
)
from scores anti join log_violated using (run, id)
