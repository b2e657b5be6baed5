"""Making and judging edits: prompts, replies, mutations and the screen."""
