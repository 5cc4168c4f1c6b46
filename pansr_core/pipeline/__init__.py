"""From stamped messages to results, scans and health: all that the node and the replay decide."""
