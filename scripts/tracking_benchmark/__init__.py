"""The parts of benchmark_tracking.py."""
