"""The colour of buoys."""
