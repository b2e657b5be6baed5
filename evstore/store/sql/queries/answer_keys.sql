-- The keys of a run's answers in a store's file. There is no row unless the run has this first seal.
select (select list(key) from store.main.log_answered where run = $run)
from store.main.log_seal
where run = $run and seal = $opening
