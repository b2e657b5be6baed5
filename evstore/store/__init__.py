"""The log on disk: appending, publishing, reading and hashing."""
