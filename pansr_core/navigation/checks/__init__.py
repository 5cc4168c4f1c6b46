"""Evidence that a picture and its geometry can be steered by."""
