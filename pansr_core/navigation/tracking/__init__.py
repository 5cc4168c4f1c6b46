"""Identities and velocities over time."""
