"""Scripts for the task's own interpreter: the standard library alone, and Python 3.8 or later."""
