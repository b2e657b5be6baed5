-- A run's figures of waste: what it spent on candidates that changed nothing, and what it left behind.

select measure, value from before_after where run = $run and measure != 'evaluator_score' and value != 0
