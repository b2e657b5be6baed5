"""`evstore ui`: a local page that follows stores as they grow. It only reads."""
