"""Which names are one entity, across the sources of a home."""
