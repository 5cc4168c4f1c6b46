"""From labels to what a planner steers by: ranges, free water and tracks."""
