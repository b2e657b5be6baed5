-- A round of a driven run whose weights were not logged, if there is one.
select run from log_folded semi join log_launched using (run) where weights is null limit 1
