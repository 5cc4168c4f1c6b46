"""ROS's parser takes less than YAML allows: no anchors, and no lists of mixed types."""

from pathlib import Path

import needs_ros  # noqa: F401
import pytest
import rclpy

CONFIG = Path(__file__).parents[2] / "config"


@pytest.mark.parametrize("path", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
def test_ros_can_parse_the_file(path):
    context = rclpy.Context()
    context.init(["--ros-args", "--params-file", str(path)], initialize_logging=False)
    context.shutdown()
