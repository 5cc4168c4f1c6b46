"""Importing this skips a test module without ROS, except under colcon, where it must be there."""

import importlib
import os

import pytest

_require = importlib.import_module if os.environ.get("PANSR_REQUIRE_ROS") else pytest.importorskip
_require("rclpy")
_require("pansr_ros.msg")
