"""What the cameras have seen lately, kept round the boat."""
