-- A recorder's run, and the last segment of its spool that it holds.
select run, coalesce(max(round) filter (occasion = 'recorded'), -1)
from log_seal
where run in (select run from log_started where kind = 'recorded' and (about ->> 'token') = $token)
group by run
limit 1
