"""What the terminal and the pages say about a store, as plain data. It needs only a reader."""
