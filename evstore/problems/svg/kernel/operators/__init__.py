"""An operator takes up a shape, edits the draft, and says whether it found something to do."""
