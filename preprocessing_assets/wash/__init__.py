"""wash.json: the sources of the latest round, for other programs."""
