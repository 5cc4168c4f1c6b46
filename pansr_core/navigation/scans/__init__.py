"""Free water, in the forms that planners read."""
