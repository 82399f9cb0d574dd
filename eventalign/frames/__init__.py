"""The Python API: data frames in, data frames out."""
