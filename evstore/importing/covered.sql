-- The imported runs, not yet excluded, of which these are all the candidates and perhaps more.
-- Only a candidate that was made is sure to have an id of its own.
select run
from log_drawn semi join (from log_started where kind = 'imported') using (run)
where run not in (select run from log_labelled group by run having arg_max(excluded, seq))
group by run
having bool_and(source_id in (select unnest($ids::varchar[])))
    and bool_or(fingerprint is not null or len(measures) > 0)
order by run
