-- The first line of the idea of each try that was measured.
select id, split_part(improvement, chr(10), 1) from log_judged where run = $run and outcome in ('keep', 'discard')
