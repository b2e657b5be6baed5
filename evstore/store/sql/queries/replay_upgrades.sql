-- Each time that a run was taken over by another version of its loop.
select run, strategy from log_upgraded
