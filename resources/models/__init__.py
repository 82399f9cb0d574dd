"""The text and image models."""
