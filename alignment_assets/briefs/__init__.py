"""What an event's sources say of it: what happened, where, when, and who told it first."""
