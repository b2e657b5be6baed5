-- The share of the working copy's blocks that hold nothing.
select free_blocks / total_blocks from pragma_database_size() where database_name = 'store'
