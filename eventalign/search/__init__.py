"""Search by keywords and meaning, its indexes, and uploaded documents."""
