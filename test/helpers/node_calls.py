"""Asking a running node things."""

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter


def status(harness, part, condition=lambda _: True):
    """The next diagnostic of that part for which the condition holds, and its values."""
    harness.received["diagnostics"].clear()

    def found():
        statuses = (s for message in harness.received["diagnostics"] for s in message.status)
        return next((s for s in statuses if s.name == f"pansr: {part}" and condition(s)), None)

    result = harness.wait_for(found, f"the {part} diagnostic", timeout_s=30)
    return result, {pair.key: pair.value for pair in result.values}


def set_parameter(harness, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return harness.call(SetParameters, "set_parameters", parameters=parameters).results[0]
