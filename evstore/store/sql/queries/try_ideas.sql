-- The idea of each try that was kept.
select id, improvement from log_judged where run = $run and outcome = 'keep'
