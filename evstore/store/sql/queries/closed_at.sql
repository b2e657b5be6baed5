-- The round before which a run's result was last proved, if it was.
select max(round) from log_proved where run = $run
