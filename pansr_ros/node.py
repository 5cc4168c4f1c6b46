"""The lifecycle node. Configuring advertises the results; activating loads the model."""

import faulthandler
import gc
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from pansr_core.errors import PansrError
from pansr_core.pipeline.pipeline import HEALTH_PERIOD_S, load_model
from pansr_core.pipeline.status import Level, Status
from pansr_core.pipeline.topics import NODE_NAME
from pansr_core.support.allocator import return_freed_memory, reuse_freed_memory
from pansr_ros.diagnostics import Diagnostics
from pansr_ros.outputs import Outputs
from pansr_ros.parameters import changed_parameters, declare_parameters
from pansr_ros.session import Session

_TICKS_PER_REPORT = 5
# Without a tick for this long the process ends, even if Python itself no longer runs.
_LONGEST_SILENCE_S = 30
_LONGEST_LOADING_SILENCE_S = 600


class PansrNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        self.parameters = declare_parameters(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._outputs: Outputs | None = None
        self._session: Session | None = None
        self._loading = ""
        self._is_stopping = False
        self._ticks = 0
        self._diagnostics = Diagnostics(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a simulation's clock may stand still
        self.create_timer(HEALTH_PERIOD_S, self._tick, clock=steady)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._outputs = Outputs(self, self.parameters.cameras)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._outputs
        reuse_freed_memory()
        self._loading = f"loading model {self.parameters.shared.model}"
        self.get_logger().info(self._loading)
        loader = ThreadPoolExecutor(1)
        loading = loader.submit(load_model, self.parameters.shared)
        loader.shutdown(wait=False)
        self._wait_until(loading.done)
        self._loading = ""
        try:
            self._session = Session(self, self.parameters, loading.result(), self._outputs)
        except Exception as error:  # rclpy would swallow it without a word
            text = str(error) if isinstance(error, PansrError) else repr(error)
            self._diagnostics.publish_fault(text)
            return TransitionCallbackReturn.FAILURE
        # A full collection over torch's million objects would hold up a frame for a long time.
        gc.collect()
        gc.freeze()
        topics = ", ".join(self._session.image_topics.values())
        self.get_logger().info(f"running {loading.result().summary()}, reading {topics}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._session is not None:
            self._stop_session(self._session)
            gc.unfreeze()
            gc.collect()
            torch.cuda.empty_cache()
            return_freed_memory()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._outputs is not None:
            self._outputs.close()
        self._outputs = None
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _LifecycleNodeMixin__change_state(self, transition: int) -> TransitionCallbackReturn:
        """rclpy lets a request for an illegal transition end the process."""
        if transition not in {entry[0] for entry in self._state_machine.available_transitions}:
            state = self._state_machine.current_state[1]
            self.get_logger().warning(f"refusing transition {transition} in the state {state}")
            return TransitionCallbackReturn.FAILURE
        return super()._LifecycleNodeMixin__change_state(transition)  # type: ignore[misc]

    def _stop_session(self, session: Session) -> None:
        session.close()
        self._is_stopping = True
        self._wait_until(lambda: session.stages.has_stopped)
        self._is_stopping = False
        self._session = None

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        """Within a transition, where no timer fires: the node must not fall silent meanwhile."""
        while True:
            next_tick = time.monotonic() + HEALTH_PERIOD_S
            while time.monotonic() < next_tick:
                if is_done():
                    return
                time.sleep(0.01)
            self._tick()

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            self.parameters = changed_parameters(
                self.parameters, changes, self._session is not None
            )
        except PansrError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._session is not None:
            self._session.pipeline.apply(self.parameters)
        return SetParametersResult(successful=True)

    def _tick(self) -> None:
        silence_s = _LONGEST_LOADING_SILENCE_S if self._loading else _LONGEST_SILENCE_S
        faulthandler.dump_traceback_later(silence_s, exit=True)
        self._ticks += 1
        session = self._session
        fault = session.fatal_fault() if session else ""
        is_running = session and not fault and not self._is_stopping
        if self._outputs and not is_running:
            self._outputs.publish_unhealthy()
        if fault:
            self._diagnostics.publish_fault(f"stopping, so that a new process can recover: {fault}")
            raise SystemExit(1)  # which rclpy does not swallow, even within a transition
        if self._ticks % _TICKS_PER_REPORT == 0:
            idle = Status("model", Level.WARN, self._loading or "the node is not active", {})
            self._diagnostics.publish(session.statuses() if session else [idle])
