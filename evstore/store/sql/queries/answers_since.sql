-- A run's paid answers from a round on.
select * exclude (run, seq) from log_answered where run = $run and round >= $round
