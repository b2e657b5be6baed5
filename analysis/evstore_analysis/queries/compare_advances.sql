-- Each candidate that was ever on the front of these runs, and the candidate that pushed it off.

select run, id, coalesce(overtaken_by, 9223372036854775807) as until, losses
from advances
where run in (select unnest($runs))
