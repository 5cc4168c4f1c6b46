"""The node's parameters: defined once here, and declared to ROS from that definition."""

import difflib
from typing import Any, Literal

from pydantic import Field, field_validator
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from pansr_core.checkpoints.card import SHORT_SIDE_RANGE
from pansr_core.errors import PansrError
from pansr_core.settings import Settings, unknown_name

# These take effect at once; the others when the node is next activated.
LIVE = {"min_confidence", "max_rate_hz"}


class Parameters(Settings):
    model: str = Field(
        "auto",
        description="auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder. "
        "auto is lars-r50 on a GPU and lite otherwise.",
    )
    device: str = Field(
        "auto", description="auto, cpu, cuda or cuda:N; for ONNX models also tensorrt."
    )
    precision: Literal["auto", "float16", "float32", "plain"] = Field(
        "auto", description="auto (float16 on a GPU), float16, float32, or plain (untuned)."
    )
    short_side: int = Field(
        0, ge=0, le=SHORT_SIDE_RANGE[1], description="Of the network's input; 0 is the model's own."
    )
    image_transport: Literal["raw", "compressed"] = Field(
        "raw", description="raw reads the image topic, compressed its /compressed topic."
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
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager.")

    @field_validator("short_side")
    @classmethod
    def _not_tiny(cls, value: int) -> int:
        if 0 < value < SHORT_SIDE_RANGE[0]:
            raise ValueError(f"must be 0 or at least {SHORT_SIDE_RANGE[0]}")
        return value


def declare_parameters(node: Node) -> Parameters:
    """Checks the values that the node was started with, and declares them."""
    names = list(Parameters.model_fields)
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for name in given.keys() - names:
        # A file may hold other nodes' parameters under /**, so only near misses are errors.
        if difflib.get_close_matches(name, names, cutoff=0.8):
            raise PansrError(f"parameters: {unknown_name(name, names)}")
        if not node.has_parameter(name):
            node.get_logger().warning(f"ignoring the unknown parameter '{name}'")
    parameters = Parameters.parse({n: given[n] for n in names if n in given}, "parameters")
    for name, schema in Parameters.model_json_schema()["properties"].items():
        value = getattr(parameters, name)
        node.declare_parameter(name, value, _descriptor(schema), ignore_override=True)
    return parameters


def changed_parameters(
    current: Parameters, changes: list[Parameter], is_active: bool
) -> Parameters:
    values = {p.name: p.value for p in changes if p.name in Parameters.model_fields}
    fixed = [name for name in values.keys() - LIVE if values[name] != getattr(current, name)]
    if is_active and fixed:
        raise PansrError(f"deactivate the node before changing {', '.join(fixed)}")
    return Parameters.parse(current.model_dump() | values, "parameters")


def _descriptor(schema: dict[str, Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=schema["description"])
    if schema["type"] == "integer":
        low, high = schema["minimum"], schema["maximum"]
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif schema["type"] == "number":
        low, high = float(schema["minimum"]), float(schema["maximum"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        descriptor.dynamic_typing = True  # people write 5 for 5.0
    return descriptor
