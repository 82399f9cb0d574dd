"""Watches: saved queries that raise alerts for events, and what is new since somebody last looked."""
