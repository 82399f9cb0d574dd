"""Audit, repair, removal, backup, migration and reindexing."""
