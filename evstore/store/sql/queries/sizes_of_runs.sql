-- What to show of some runs before they are removed.
select run, status, draws from runs where run in (select unnest($runs::varchar[]))
