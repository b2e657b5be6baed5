-- The last seal up to a point.
select seq, seal, digest from log_seal where run = $run and seq <= $last order by seq desc limit 1
