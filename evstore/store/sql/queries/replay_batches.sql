-- How many batches each run has.
select run, count(*) from log_seal group by run
