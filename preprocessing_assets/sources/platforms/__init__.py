"""Map each platform's records to sources."""
