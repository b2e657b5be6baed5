-- The figures of each run beside its result, which comparing takes at a budget of its own.

select run, measure, value from before_after where measure != 'evaluator_score' and isfinite(value)
