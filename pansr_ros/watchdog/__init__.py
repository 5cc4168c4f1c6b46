"""The node that stops a blind boat. It loads no model, so it outlives the one that does."""
