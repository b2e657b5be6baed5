"""A recorder's calls on their way into a store."""
