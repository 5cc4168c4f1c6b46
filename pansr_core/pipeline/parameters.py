"""The node's parameters."""

import re
from typing import Literal

from pydantic import Field, field_validator

from pansr_core.navigation.map.settings import MapSettings
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.model_options import (
    DEVICE_HELP,
    MODEL_HELP,
    PRECISION_HELP,
    SHORT_SIDE_RANGE,
    Precision,
)
from pansr_core.support.settings import Settings


class TopicSettings(Settings):
    """An empty name is the input's own, such as imu. A remapping wins over these."""

    image_topic: str = Field("", description="The camera's image topic; empty is image.")
    camera_info_topic: str = Field("", description="Its CameraInfo; empty is beside the image.")
    imu_topic: str = Field("", description="The boat's sensor_msgs/Imu; empty is imu.")
    odom_topic: str = Field("", description="The boat's nav_msgs/Odometry; empty is odom.")
    points_topic: str = Field("", description="A lidar's PointCloud2; empty is points.")
    depth_topic: str = Field("", description="A depth camera's Image; empty is depth.")
    depth_info_topic: str = Field("", description="Its CameraInfo; empty is beside the depth.")

    def topic_of(self, name: str) -> str:
        """Of the input `name`, such as imu; empty if none is set."""
        return getattr(self, f"{name}_topic", "")


class NodeSettings(Settings):
    model: str = Field("auto", description=MODEL_HELP)
    device: str = Field("auto", description=DEVICE_HELP)
    precision: Precision = Field("auto", description=PRECISION_HELP)
    short_side: int = Field(
        0, ge=0, le=SHORT_SIDE_RANGE[1], description="Of the network's input; 0 is the model's own."
    )
    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove"] = Field(
        "raw",
        description="raw reads the image topic itself; compressed, ffmpeg and foxglove read the "
        "topic of that name under it.",
    )
    image_bits: int = Field(
        0, ge=0, le=16, description="The bits that a 16-bit image uses; 0 is the most seen so far."
    )
    min_confidence: float = Field(
        -1.0,
        ge=-1,
        le=1,
        description="Less confident obstacles are dropped; -1 is the model's own.",
    )
    max_rate_hz: float = Field(
        0.0, ge=0, le=1000, description="The most frames to process each second; 0 is no limit."
    )
    # ROS cannot give an empty list a type.
    cameras: tuple[str, ...] = Field(
        ("",), description="Their names, such as [bow, port]; [''] is one camera without a name."
    )
    required: bool = Field(
        True, description="Whether the merged scan stops when a camera is blind."
    )
    stuck_after_s: float = Field(
        0.0, ge=0, le=3600, description="A longer frame ends the process; 0 fits the model's speed."
    )
    scan_frd_rate_hz: float = Field(
        10.0, ge=3, le=50, description="How often the scan for mavros is sent."
    )
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager.")

    @field_validator("short_side")
    @classmethod
    def _not_tiny(cls, value: int) -> int:
        if 0 < value < SHORT_SIDE_RANGE[0]:
            raise ValueError(f"must be 0 or at least {SHORT_SIDE_RANGE[0]}")
        return value

    @field_validator("cameras")
    @classmethod
    def _fit_for_topics(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        are_fit = all(re.fullmatch("[a-zA-Z](_?[a-zA-Z0-9])*", name) for name in names)
        if any(names) and not (are_fit and len(set(names)) == len(names)):
            raise ValueError("must be different names of letters, digits and single underscores")
        return names if any(names) else ("",)


# The fields of the last base are listed first.
class Parameters(MapSettings, NavigationSettings, TopicSettings, NodeSettings):
    """The one table of the node's parameters, which the launch file and the manual follow."""

    def is_rectified(self, image_topic: str) -> bool:
        if self.image_geometry == "auto":
            return "image_rect" in image_topic
        return self.image_geometry == "rectified"


_NUMBERS = {name for name, field in Parameters.model_fields.items() if field.annotation is float}
# These take effect at once; the others when the node is next activated.
LIVE = _NUMBERS - {"scan_frd_rate_hz"} | {"required"}
