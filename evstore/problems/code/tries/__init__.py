"""`evstore init` and `evstore try`: an agent edits its own working tree, and evstore judges each edit."""
