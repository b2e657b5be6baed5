"""Getting events into a store's file, and writing it anew."""
