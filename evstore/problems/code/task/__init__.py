"""Reading and checking a task as the user gave it."""
