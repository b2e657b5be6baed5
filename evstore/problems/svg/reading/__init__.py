"""From a normalised SVG tree to the drawing that the search edits."""
