"""A source's text and picture vectors."""
