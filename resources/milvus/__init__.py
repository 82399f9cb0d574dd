"""Milvus: a server, or Milvus Lite in the home."""
