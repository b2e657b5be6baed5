-- The whole contents that are held of some candidates.
select id, data from log_kept
where run = $run and id between $low and $high and id in (select unnest($ids::bigint[]))
