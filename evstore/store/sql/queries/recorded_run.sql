-- The run that a recorder's spool belongs to, and the last segment of it that the store holds.
select run, coalesce(max(round) filter (occasion = 'recorded'), -1)
from log_seal
where run in (select run from log_started where kind = 'recorded' and (about ->> 'token') = $token)
group by run
order by run
limit 1
