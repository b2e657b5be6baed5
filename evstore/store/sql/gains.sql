-- What one code search gained, from measurements that were made after it ended. An interrupted run has no row.
-- id: The result.
-- source_score: The source's score. In a search by games, a share of games: half.
-- score: The result's score.
-- gain: How much better the result is, in the score's units.
-- low: The low end of the gain's 95% interval.
-- high: Its high end.
-- evaluations: How many these figures rest on.
-- exact: Whether the score showed no noise.
-- proved: Whether the whole interval is above 0.
-- pruned: How many edits were taken out because they earned nothing.
-- holdout_source_score: The source's score by the `holdout` command.
-- holdout_score: The result's.
-- holdout_gain: The gain by the holdout.
-- holdout_low: The low end of its 95% interval.
-- holdout_high: Its high end.
-- confirmed: Whether that whole interval is above 0. NULL if the holdout was not run.
-- rejected: The search's own best, if fresh scores or the holdout refuted it and it is not the result.

select
    run, id, source_score, score, gain, low, high, evaluations, low = high as exact, low > 0 as proved, pruned,
    holdout_source_score, holdout_score, holdout_gain, holdout_low, holdout_high, confirmed, rejected
from log_proved as p
-- A proof lapses when the search goes on and decides another candidate.
anti join log_judged as j on j.run = p.run and j.seq > p.seq
qualify p.seq = max(p.seq) over (partition by run)
order by run
