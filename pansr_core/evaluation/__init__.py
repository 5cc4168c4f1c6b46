"""Scoring predictions against true labels, by the official LaRS protocol."""
