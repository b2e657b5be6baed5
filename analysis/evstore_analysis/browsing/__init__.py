"""What the terminal and the pages say about a store, as plain data. It needs a reader, and no frames or charts."""
