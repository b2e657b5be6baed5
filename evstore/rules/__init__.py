"""The decisions that replay derives from a log. Each is pure, and recorded by name and value."""
