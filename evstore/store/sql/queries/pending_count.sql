-- How many of a run's proposals and games wait for their round to end.
select count(*) from answers where run = $run and pending and kind in ('model', 'game')
