"""Starts the node, named `pansr`, and optionally its watchdog."""

import difflib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("pansr_ros")) / "config"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Each is remapped by the argument of its name, without the leading slash or tilde.
TOPICS = {
    "image": "the camera's image topic",
    "camera_info": "its CameraInfo, if that is not beside the image",
    "imu": "the topic of the boat's sensor_msgs/Imu",
    "odom": "the topic of the boat's nav_msgs/Odometry",
    "points": "a lidar's PointCloud2",
    "depth": "a depth camera's Image",
    "depth_info": "its CameraInfo, if that is not beside the depth image",
    "~/scan_frd": "where the scan for mavros goes",
    "/tf": "tf, for a Nav2 that keeps its transforms under the namespace",
    "/tf_static": "tf_static, likewise",
}
WATCHDOGS = ("none", "mavros", "twist_mux")


class Parameter(NamedTuple):
    default: Any
    description: str


def node_parameters() -> dict[str, Parameter]:
    """From the generated file, as the Python that runs `ros2` may lack the node's libraries."""
    text = (CONFIG / "pansr.yaml").read_text()
    parameters = {"use_sim_time": Parameter(False, "Follow /clock. The default is false.")}
    for comment, name, default in re.findall(r"((?:    # .*\n)+)    (\w+): (.*)", text):
        description = " ".join(line.removeprefix("    # ") for line in comment.splitlines())
        parameters[name] = Parameter(
            yaml.safe_load(default), f"{description} The default is {default}."
        )
    parameters["cameras"] = Parameter(
        [""], "Several cameras, as bow=/bow/image_raw,port=/port/image_raw or as bow,port."
    )
    return parameters


def parameter_value(name: str, text: str, default: Any) -> Any:
    """Of the default's type, whatever the text looks like."""
    try:
        if isinstance(default, bool):
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if isinstance(default, int | float):
            return type(default)(text)
        if isinstance(default, list):
            return [float(part) for part in text.strip("[] ").split(",")]
    except (KeyError, ValueError):
        raise ValueError(f"{name}:={text} is not a value like {default}") from None
    return ParameterValue(text, value_type=str)


def dds_environment() -> dict[str, str]:
    """Fast DDS drops 1080p frames with its default buffers. A user's own profile is kept."""
    if any(name in os.environ for name in PROFILE_VARIABLES):
        return {}
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    profile = CONFIG / ("fastdds_loopback.xml" if is_local else "fastdds_large_images.xml")
    return dict.fromkeys(PROFILE_VARIABLES, str(profile))


def mistyped_names(given: dict[str, str]) -> list[Action]:
    """Only a warning, as an including launch file's arguments are among them."""
    known = [argument.name for argument in arguments()]
    return [
        LogInfo(msg=f"ignoring the argument {name}; did you mean {nearest}?")
        for name in given
        if name.rpartition(".")[2] not in known
        for nearest in difflib.get_close_matches(name.rpartition(".")[2], known, n=1, cutoff=0.85)
    ]


def nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    file = Path(given["params_file"]).expanduser()
    if not file.is_file():  # launch_ros would only warn, and run with the defaults
        raise FileNotFoundError(f"params_file {file} does not exist")
    parameters = node_parameters()
    overrides = {
        name: parameter_value(name, text, parameters[key].default)
        for name, text in given.items()
        if text and (key := name.rpartition(".")[2]) in parameters and key != "cameras"
    }
    remappings = [(topic, given[topic.lstrip("~/")]) for topic in TOPICS]
    if given["cameras"]:
        cameras = [part.strip().partition("=") for part in given["cameras"].strip("[]").split(",")]
        names = [name for name, _, _ in cameras]
        overrides["cameras"] = ParameterValue(names, value_type=list[str])
        remappings += [(f"{name}/image", topic) for name, _, topic in cameras if topic]

    def node(executable: str, name: str, values: dict[str, Any], **options: Any) -> Node:
        return Node(
            package="pansr_ros",
            executable=executable,
            name=name,
            namespace=given["namespace"],
            parameters=[file, values],
            respawn=IfCondition(given["respawn"]).evaluate(context),
            respawn_delay=1.0,
            additional_env=dds_environment(),
            output="screen",
            **options,
        )

    actions = [
        *mistyped_names(given),
        node("pansr_node", "pansr", overrides, remappings=remappings),
    ]
    if given["watchdog"] != "none":
        actions.append(node("pansr_watchdog", "pansr_watchdog", {"stop_by": given["watchdog"]}))
    return actions


def arguments() -> list[DeclareLaunchArgument]:
    described = [
        ("params_file", str(CONFIG / "pansr.yaml"), "the node's parameters"),
        ("namespace", "", "the node's namespace"),
        ("respawn", "true", "whether a node that has stopped is started again"),
        *((topic.lstrip("~/"), topic, description) for topic, description in TOPICS.items()),
        # An empty one leaves the parameter file's value.
        *((name, "", parameter.description) for name, parameter in node_parameters().items()),
    ]
    watchdog = DeclareLaunchArgument(
        "watchdog",
        default_value="none",
        description="how pansr_watchdog stops a blind boat",
        choices=WATCHDOGS,
    )
    return [
        watchdog,
        *(DeclareLaunchArgument(n, default_value=v, description=d) for n, v, d in described),
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*arguments(), OpaqueFunction(function=nodes)])
