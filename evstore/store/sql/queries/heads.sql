-- Where each run of a store's file ends, and what is needed to append to it.
with sealed as (
    select
        run, max(seq) as seq, arg_max(seal, seq) as seal, arg_max(digest, seq) as digest,
        max(case when occasion = 'recorded' then round end) as segment
    from store.main.log_seal
    group by run
)
select
    run, coalesce(sealed.seq, -1), coalesce(seal, ''), coalesce(digest, ''), deciding_measures,
    case when kind = 'recorded' then about end, coalesce(segment, -1)
from store.main.log_started left join sealed using (run)
