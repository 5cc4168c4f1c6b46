"""Classes, segmentations and labels."""
