"""A store's place on disk: its side folder, its locks, and who else has it open."""
