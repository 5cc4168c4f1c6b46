"""From a recording of a moving boat to its cameras' angles, time offsets, heights and masks."""
