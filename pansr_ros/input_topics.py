"""Which topic each input reads: its remapping, else its parameter, else its usual name."""

from rclpy.node import Node

from pansr_core.messages.camera_stream import base_topic
from pansr_core.messages.sensors import camera_info_topic
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.parameters import Parameters
from pansr_core.pipeline.topics import under


def input_topic(
    node: Node, name: str, parameters: Parameters, camera: str = "", usual: str = ""
) -> str:
    """Of the input `name`, such as imu. `usual` replaces that name as the last choice."""
    own = under(camera, name)
    remapped = node.resolve_topic_name(own)
    if remapped != node.resolve_topic_name(own, only_expand=True):
        return remapped
    return node.resolve_topic_name(parameters.topic_of(name) or usual or own)


def beside(image_topic: str) -> str:
    """Where a driver publishes that image's CameraInfo."""
    return camera_info_topic(base_topic(image_topic))


def info_topics(node: Node, parameters: NodeParameters, images: dict[str, str]) -> dict[str, str]:
    """By camera. Beside the image, unless another camera's calibration may come there too."""
    usual = [beside(image) for image in images.values()]
    return {
        camera: input_topic(
            node,
            "camera_info",
            parameters.cameras[camera],
            camera,
            topic if usual.count(topic) == 1 else "",
        )
        for camera, topic in zip(images, usual, strict=True)
    }
