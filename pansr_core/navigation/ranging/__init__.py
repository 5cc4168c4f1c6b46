"""The bearing and range of each obstacle."""
