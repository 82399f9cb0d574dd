"""Recalling, writing and correcting events and their bindings."""
