"""Running the assets: from commands, under `serve`, and on workers."""
