"""Briefs in SQL: the heading is a part of each event's row, and the rest is worked out when it is read."""
