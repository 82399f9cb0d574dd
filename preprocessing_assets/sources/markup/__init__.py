"""Reduce HTML pages and wikitext to their words."""
