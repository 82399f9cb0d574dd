"""Stories: events that follow from one another."""
