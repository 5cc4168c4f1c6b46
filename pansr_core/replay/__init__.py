"""Bags: reading them without ROS, running the pipeline on them, and writing them."""
