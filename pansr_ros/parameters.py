"""Declares `pansr_core.pipeline.parameters` to ROS, and checks changes to them."""

import difflib
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from pansr_core.errors import PansrError
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.parameters import LIVE, Parameters
from pansr_core.support.settings import SettingsT


def declare_parameters(node: Node) -> NodeParameters:
    """Checks the values that the node was started with, and declares them."""
    parameters = NodeParameters.parse(_given(node), node.get_logger().warning)
    schemas = Parameters.model_json_schema()["properties"]
    for name, value in parameters.values.items():
        descriptor = _descriptor(schemas[name.rpartition(".")[2]])
        descriptor.read_only = name == "cameras"  # the topics follow from it
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return parameters


def declare_fixed_settings(node: Node, kind: type[SettingsT]) -> SettingsT:
    """Likewise, for settings that never change. Other nodes' parameters under /** are ignored."""
    given = {
        name: value
        for name, value in _given(node).items()
        if difflib.get_close_matches(name, kind.model_fields, cutoff=0.85)
    }
    settings = kind.parse(given, "parameters")
    schemas = kind.model_json_schema()["properties"]
    for name, value in settings.model_dump(mode="json").items():
        descriptor = _descriptor(schemas[name])
        descriptor.read_only = True
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def _given(node: Node) -> dict[str, Any]:
    overrides = node._parameter_overrides.items()
    return {name: parameter.value for name, parameter in overrides if not node.has_parameter(name)}


def changed_parameters(
    current: NodeParameters, changes: list[Parameter], is_active: bool
) -> NodeParameters:
    values = {p.name: p.value for p in changes if p.name in current.values}
    changed = NodeParameters.parse(current.values | values, lambda _: None)
    fixed = [
        name
        for name in values
        if name.rpartition(".")[2] not in LIVE and changed.values[name] != current.values[name]
    ]
    if is_active and fixed:
        raise PansrError(f"deactivate the node before changing {', '.join(fixed)}")
    return changed


def _descriptor(schema: dict[str, Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=schema["description"])
    if schema["type"] == "integer":
        low = schema["minimum"]
        high = schema["maximum"]
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif schema["type"] == "number":
        low = float(schema["minimum"])
        high = float(schema["maximum"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    descriptor.dynamic_typing = schema["type"] in ("number", "array")  # people write 5 for 5.0
    return descriptor
