-- The end of the log before a round, with the checkpoint made for it, and how many rounds there are.
select
    max(seq) filter (
        occasion = 'start'
        or (occasion = 'round' and round < $round)
        or (occasion = 'checkpoint' and round <= $round)
    ),
    coalesce(max(round) filter (occasion = 'round') + 1, 0)
from log_seal
where run = $run
