"""Polling RSS and Atom feeds, and delivering what is new in them as batches."""
