"""arXiv, and the catalogue of papers."""
