-- One idea of a code search, as it stands after the last whole round.
-- number: Its place in the order of arrival.
-- improvement: The idea.
-- status: `active`, `promoted` or `evicted`.
-- retry_count: How many of its evaluations played games or crashed; by score, how often it had to wait for another draw.
-- consecutive_null_diffs: How many of its last tries in a row changed nothing.
-- round: The last round that touched it.
-- id: Its last candidate.

select run, number, improvement, status, retry_count, consecutive_null_diffs, round, id
from log_reviewed
qualify seq = max(seq) over (partition by run, number)
order by run, number
