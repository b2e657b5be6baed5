-- Each table of the attached stores, with its definition unless it has an index.
select database_name, table_name, case when index_count = 0 then sql end
from duckdb_tables()
where schema_name = 'main'
union all
select database_name, table_name, null from duckdb_triggers()
