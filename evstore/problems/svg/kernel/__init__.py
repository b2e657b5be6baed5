"""The compiled lane loop: propose an edit, redraw the tiles that it touches, keep it or undo it."""
