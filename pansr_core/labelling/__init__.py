"""From footage to a model-labelled data set, for people to correct and for training."""
