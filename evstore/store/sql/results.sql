-- The outcome of trying an idea, or a stack of them. In a search by score, of trying one program.
-- round: The round that tried it.
-- id: The candidate.
-- improvement: The idea. Those of a stack are joined by ` + `.
-- phase: `fitness`, `stack` or `regression`; `seed` for the first program of a search by score.
-- outcome: `fitness-pass`, `fitness-close`, `fitness-fail`, `screen-null-diff`, `crash`, `no-reply`, `stack-conflict`, `regression-pass` or `regression-rollback`; by score also `scored` and `repeat`.
-- games: The games that it finished.
-- wins: Those that it won.
-- losses: Those that it lost. The rest were drawn.
-- detail: Why, in words: the end of stderr for a crash, or an evaluator's artifacts.

select run, round, id, improvement, phase, outcome, games, wins, losses, detail
from log_judged
order by run, seq
