"""Fitting the scorer to labelled batches."""
