"""The things that evstore can search."""
