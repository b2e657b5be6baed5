"""Events that are safe in the side folder, and not yet in the store's file."""
