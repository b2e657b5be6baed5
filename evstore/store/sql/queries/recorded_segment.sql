-- The last segment of a recorder's spool that its run holds.
select coalesce(max(round) filter (occasion = 'recorded'), -1)
from log_seal
where run in (select run from log_started where kind = 'recorded' and (about ->> 'token') = $token)
group by run
limit 1
