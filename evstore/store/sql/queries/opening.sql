-- A run's first seal.
select seq, seal, digest from log_seal where run = $run order by seq limit 1
