"""Finding the names in a text, and what each stands for."""
