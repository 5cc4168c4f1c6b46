"""Where the camera is, and which way each of its pixels looks."""
