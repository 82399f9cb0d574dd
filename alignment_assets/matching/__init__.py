"""Deciding which sources belong together: arrays in, decisions out, and no storage."""
