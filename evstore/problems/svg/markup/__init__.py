"""SVG as text: reading it safely, normalising it, fitting it to a canvas and rendering it."""
