"""The engine: a search is a fold over its log. It knows nothing of SVG or Python source."""
