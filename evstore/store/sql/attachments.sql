-- One file that was stored with a run, as it was last attached.
-- name: Its name.
-- bytes: Its size.
-- data: Its content.
-- attached: When it was stored, in UTC.

select run, name, octet_length(data) as bytes, data, "at" as attached
from log_attached
semi join (select run, max(seq) as seq from log_attached group by run, name) using (run, seq)
