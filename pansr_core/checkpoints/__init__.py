"""Finding, reading and writing model weights."""
