"""Declares `pansr_core.parameters` to ROS, and checks changes to them."""

from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from pansr_core.errors import PansrError
from pansr_core.parameters import LIVE, Parameters


def declare_parameters(node: Node) -> Parameters:
    """Checks the values that the node was started with, and declares them."""
    overrides = node._parameter_overrides.items()
    given = {name: parameter.value for name, parameter in overrides if not node.has_parameter(name)}
    parameters = Parameters.among(given, node.get_logger().warning)
    for name, schema in Parameters.model_json_schema()["properties"].items():
        value = parameters.model_dump(mode="json")[name]
        node.declare_parameter(name, value, _descriptor(schema), ignore_override=True)
    return parameters


def changed_parameters(
    current: Parameters, changes: list[Parameter], is_active: bool
) -> Parameters:
    values = {p.name: p.value for p in changes if p.name in Parameters.model_fields}
    changed = Parameters.parse(current.model_dump() | values, "parameters")
    fixed = [n for n in values.keys() - LIVE if getattr(changed, n) != getattr(current, n)]
    if is_active and fixed:
        raise PansrError(f"deactivate the node before changing {', '.join(fixed)}")
    return changed


def _descriptor(schema: dict[str, Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=schema["description"])
    if schema["type"] == "integer":
        low, high = schema["minimum"], schema["maximum"]
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif schema["type"] == "number":
        low, high = float(schema["minimum"]), float(schema["maximum"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    descriptor.dynamic_typing = schema["type"] in ("number", "array")  # people write 5 for 5.0
    return descriptor
