-- The least size that the file of an attached database can have.
select used_blocks * block_size from pragma_database_size() where database_name = $1
