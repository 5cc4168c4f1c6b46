"""Rendered sea scenes with exact labels: the input of the demo and the truth of the tests."""
