"""Runs the pipeline on a bag, and records what it gives."""
