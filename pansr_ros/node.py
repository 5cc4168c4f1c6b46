"""The lifecycle node. Configuring advertises the results; activating loads the model."""

import gc

import torch
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import Bool

from pansr_core.errors import PansrError
from pansr_ros.diagnostics import Diagnostics
from pansr_ros.outputs import Outputs
from pansr_ros.parameters import changed_parameters, declare_parameters
from pansr_ros.session import Session

_MOST_FAILURES_IN_A_ROW = 5


class PansrNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("pansr")
        self.parameters = declare_parameters(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._outputs: Outputs | None = None
        self._session: Session | None = None
        self._diagnostics = Diagnostics(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a simulation's clock may stand still
        self.create_timer(1.0, self._report, clock=steady)
        self.create_timer(0.2, self._report_health, clock=steady)
        self.create_timer(0.1, self._follow_publishers, clock=steady)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._outputs = Outputs(self)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._outputs is not None
        self.get_logger().info(f"loading model {self.parameters.model}")
        try:
            self._session = Session(self, self.parameters, self._outputs)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(str(error) if isinstance(error, PansrError) else repr(error))
            return TransitionCallbackReturn.FAILURE
        model, topic = self._session.pipeline.predictor.summary(), self._session.camera.topic
        self.get_logger().info(f"running {model}, reading {topic}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._session is not None:
            self._session.close()
            self._session = None
            gc.collect()
            torch.cuda.empty_cache()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._outputs is not None:
            self._outputs.close()
            self._outputs = None
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            self.parameters = changed_parameters(
                self.parameters, changes, self._session is not None
            )
        except PansrError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._session is not None:
            self._session.apply(self.parameters)
        return SetParametersResult(successful=True)

    def _follow_publishers(self) -> None:
        if self._session is not None:
            self._session.follow_publishers()

    def _report_health(self) -> None:
        if self._outputs is not None:
            is_healthy = self._session is not None and self._session.is_healthy
            self._outputs.publish("healthy", Bool(data=is_healthy))

    def _report(self) -> None:
        self._diagnostics.publish(self._session)
        if self._session and self._session.statistics.failed_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            raise PansrError("stopping, as the model keeps failing; a new process may recover")
