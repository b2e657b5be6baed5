-- Each attached store, about how many rows it has, and the note that its last writer left.
select database_name, sum(estimated_size), max(case when table_name = 'evstore_format' then comment end)
from duckdb_tables()
group by database_name
