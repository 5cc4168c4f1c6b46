"""Asking a running node things."""

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter


def status(rig, part, condition=lambda _: True):
    """The next diagnostic of that part for which the condition holds, and its values."""
    rig.received["diagnostics"].clear()

    def found():
        statuses = (s for message in rig.received["diagnostics"] for s in message.status)
        return next((s for s in statuses if s.name == f"pansr: {part}" and condition(s)), None)

    result = rig.wait_for(found, f"the {part} diagnostic", timeout_s=30)
    return result, {pair.key: pair.value for pair in result.values}


def call(rig, kind, name, **fields):
    client = rig.node.create_client(kind, f"/pansr/{name}")
    rig.wait_for(client.service_is_ready, name)
    future = client.call_async(kind.Request(**fields))
    rig.wait_for(future.done, name)
    rig.node.destroy_client(client)
    return future.result()


def set_parameter(rig, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return call(rig, SetParameters, "set_parameters", parameters=parameters).results[0]


def change_state(rig, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
    return call(rig, ChangeState, "change_state", transition=transition).success
