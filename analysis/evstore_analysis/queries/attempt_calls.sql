-- The calls to a model or an agent that were spent on a candidate.

select * exclude (run, epoch, round, id, gain, pending) from model_calls where run = $run and id = $id
