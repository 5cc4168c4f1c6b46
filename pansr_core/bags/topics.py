"""Finds the camera and the sensors among a bag's topics."""

from typing import NamedTuple

from pansr_core.errors import PansrError
from pansr_core.messages.sensors import camera_info_topic

_KINDS = {
    "image": ("sensor_msgs/Image", "sensor_msgs/CompressedImage"),
    "camera-info": ("sensor_msgs/CameraInfo",),
    "imu": ("sensor_msgs/Imu",),
    "odom": ("nav_msgs/Odometry",),
}
# The node's own images, in a bag that was recorded while it ran.
_RESULTS = ("/panoptic", "/semantic", "/overlay", "/costmap/mask")


class Topics(NamedTuple):
    """None is to be found; an empty name, or `none`, is not to be used."""

    image: str | None = None
    camera_info: str | None = None
    imu: str | None = None
    odom: str | None = None


def choose_topics(kinds: dict[str, str], given: Topics) -> Topics:
    def candidates(role: str) -> list[str]:
        return sorted(topic for topic, kind in kinds.items() if kind in _KINDS[role])

    def choose(role: str, wanted: str | None, found: list[str]) -> str:
        if wanted in ("", "none"):
            return ""
        if wanted is not None:
            found = [topic for topic in candidates(role) if topic.strip("/") == wanted.strip("/")]
            if not found:
                raise PansrError(
                    f"--{role} {wanted} is not in the bag, which has: "
                    + (", ".join(candidates(role)) or "none")
                )
        if len(found) > 1:
            raise PansrError(f"the bag has several choices for --{role}: {', '.join(found)}")
        return found[0] if found else ""

    cameras = [
        topic
        for topic in candidates("image")
        if not topic.endswith((*_RESULTS, "/compressedDepth"))
        and not (topic.endswith("/compressed") and topic.removesuffix("/compressed") in kinds)
    ]
    image = choose("image", given.image, cameras)
    if not image:
        raise PansrError(f"the bag has no camera; its topics are: {', '.join(sorted(kinds))}")
    # Another camera's calibration would give wrong ranges: only a lone camera takes any.
    infos = [topic for topic in candidates("camera-info") if topic == camera_info_topic(image)]
    infos = infos or (candidates("camera-info") if len(cameras) == 1 else [])
    return Topics(
        image,
        choose("camera-info", given.camera_info, infos),
        choose("imu", given.imu, candidates("imu")),
        choose("odom", given.odom, candidates("odom")),
    )
