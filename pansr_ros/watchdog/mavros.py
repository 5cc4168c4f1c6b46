"""Stops the boat by a hold, through mavros."""

import math
import time
from typing import Any

from mavros_msgs.msg import State
from mavros_msgs.srv import SetMode
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from pansr_ros.watchdog.settings import WatchdogSettings

_RETRY_S = 0.5
_STATE_TIMEOUT_S = 5  # mavros sends it once a second
_MOST_RESUME_ATTEMPTS = 6


class MavrosHold:
    """mavros's reply only says that a request was sent, so its state is what counts as success."""

    def __init__(self, node: Node, settings: WatchdogSettings) -> None:
        self._settings = settings
        self._client = node.create_client(SetMode, "mavros/set_mode")
        node.create_subscription(State, "mavros/state", self._on_state, qos_profile_sensor_data)
        self._mode = ""
        self._state_s = -math.inf
        self._interrupted_mode = ""  # while engaged
        self._wanted_mode = ""  # until the autopilot reports it
        self._request: Any = None
        self._requested_s = -math.inf
        self._attempts = 0
        self._refusal = ""

    @property
    def is_engaged(self) -> bool:
        return bool(self._interrupted_mode)

    def update(self, is_blind: bool, has_seen: bool) -> None:
        hold = self._settings.hold_mode
        is_autonomous = self._mode in self._settings.autonomous_modes and self._mode != hold
        if is_blind and self._wanted_mode != hold:
            self._want(hold if is_autonomous else "")
            if is_autonomous:
                self._interrupted_mode = self._mode

        if self._wanted_mode == hold:
            is_over = not is_autonomous  # it holds, or a person has taken over
        else:
            is_over = self._mode != hold or self._attempts >= _MOST_RESUME_ATTEMPTS
        if is_over:
            self._want("")
        if not self._wanted_mode and self._mode != hold:
            self._interrupted_mode = ""
        if self._wanted_mode and time.monotonic() - self._requested_s >= _RETRY_S:
            self._send()

    def describe(self) -> str:
        if self._wanted_mode:
            asking = f"asking for {self._wanted_mode}, attempt {self._attempts}"
            return f"{asking} ({self._refusal})" if self._refusal else asking
        if time.monotonic() - self._state_s > _STATE_TIMEOUT_S:
            return "mavros reports no connected autopilot, so the boat cannot be stopped"
        if self.is_engaged:
            return f"holding instead of {self._interrupted_mode}"
        return ""

    def release(self) -> str:
        self._want(self._interrupted_mode)
        return f"asking for {self._interrupted_mode}"

    def _on_state(self, state: State) -> None:
        if state.connected:
            self._mode = state.mode
            self._state_s = time.monotonic()

    def _want(self, mode: str) -> None:
        self._wanted_mode = mode
        self._attempts = 0
        self._refusal = ""

    def _send(self) -> None:
        request = self._request
        if request is not None and not request.done():
            self._client.remove_pending_request(request)
        if not self._client.service_is_ready():
            self._refusal = f"there is no service {self._client.srv_name}"
        elif self._attempts and not (request and request.done()):
            self._refusal = "mavros did not answer"
        elif self._attempts:
            is_sent = request.result().mode_sent
            self._refusal = "the mode has not changed" if is_sent else "mavros could not send it"
        self._request = self._client.call_async(SetMode.Request(custom_mode=self._wanted_mode))
        self._requested_s = time.monotonic()
        self._attempts += 1
