-- The candidate that a try edited.
select parent from log_drawn where run = $run and id = $id and origin = 'draw'
