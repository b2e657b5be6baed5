"""Running a task's commands on copies, in child processes."""
