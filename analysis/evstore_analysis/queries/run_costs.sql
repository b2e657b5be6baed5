-- What each run has paid for, what is still in hand, and the gain that it proved.

with calls as (
    select run, count(*) as calls, sum(tokens) as tokens, sum(cost) as cost, count(*) - count(cost) as unpriced
    from model_calls group by run
),
played as (
    select run, count(*) as games from games group by run
),
measured as (
    select run, count(*) as evaluations from measurements group by run
),
waiting as (
    select run, count(*) as pending from answers where pending group by run
),
judged as (
    select run, count(*) as judged from log_judged group by run
),
fronts as (
    select run, count(*) as front from log_advanced anti join log_overtaken using (run, id) group by run
),
proofs as (
    select run, gains as proof from gains
)
from (select run from log_started)
left join calls using (run) left join played using (run) left join measured using (run)
left join waiting using (run) left join judged using (run) left join fronts using (run) left join proofs using (run)
