"""From a picture to its segmentation: resize, network, merge."""
