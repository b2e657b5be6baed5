-- One evaluation of one program in a search by score.
-- number: Its place among the run's measurements, from 1.
-- round: The round in which it came back.
-- id: The candidate.
-- phase: Why it was made: `baseline`, `gate`, `check`, `mix`, `prune`, `proof` or `holdout`.
-- seed: What `{seed}` was.
-- score: The score, in the direction of `runs.higher_is_better`. NULL if the evaluation failed.
-- seconds: How long it took.
-- metrics: Its other numbers, as JSON.
-- detail: Its error, or what the evaluator said.

select
    run,
    row_number() over (partition by run order by m.seq) as number,
    round,
    id,
    phase,
    seed,
    case when higher_is_better then 0 - loss else loss end as score,
    seconds,
    metrics::json as metrics,
    detail
from log_measured as m
join (select run, higher_is_better from log_started) using (run)
order by run, number
