-- Give the rows in memory of one table the names that their runs are shown under.
update held_log_table as held set run = renames.new
from renames
where held.home = renames.home and held.run = renames.old
