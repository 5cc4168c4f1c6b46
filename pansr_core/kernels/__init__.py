"""Each operation is defined once in plain torch; its tuned versions stand beside it."""
