"""One camera frame in; everything that is published about it out."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pansr_core.inference.predictor import Predictor
from pansr_core.navigation.checks.clock import check_clock
from pansr_core.navigation.faults import BlindError, NotSetUpError
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.navigator import Navigation, Navigator
from pansr_core.pipeline.parameters import Parameters
from pansr_core.structures.segmentation import Segmentation

_UNNAMED_LITE = (
    "no GPU is in use, so model auto chose lite, which is far less accurate than lars-r50; "
    "set model to lite if that is intended"
)


class Frame(NamedTuple):
    rgb: np.ndarray
    stamp_s: float
    frame_id: str
    arrived_s: float  # on the pipeline's clock


class Perception(NamedTuple):
    frame: Frame
    segmentation: Segmentation
    navigation: Navigation
    model_s: float


def load_model(parameters: Parameters) -> Predictor:
    return Predictor.load(
        parameters.model, parameters.device, parameters.short_side or None, parameters.precision
    )


class Pipeline:
    """One camera's. Several may share a predictor."""

    def __init__(
        self,
        parameters: Parameters,
        predictor: Predictor,
        sensors: Sensors,
        image_topic: str,
        now_s: Callable[[], float],
    ) -> None:
        self.predictor = predictor
        self.sensors = sensors
        self.image_topic = image_topic
        self.now_s = now_s
        geometry = parameters.image_geometry
        is_rectified = (
            "image_rect" in image_topic if geometry == "auto" else geometry == "rectified"
        )
        self._navigator = Navigator(self.sensors, is_rectified)
        # A broken GPU driver must not leave a boat steering by lite unawares.
        is_fallback = parameters.model == "auto" and self.predictor.device.type == "cpu"
        self.model_doubt = _UNNAMED_LITE if is_fallback else ""
        self.apply(parameters)

    def apply(self, parameters: Parameters) -> None:
        """Takes over the parameters that may change while it runs."""
        self.parameters = self.sensors.settings = parameters
        own = self.predictor.card.min_confidence
        wanted = parameters.min_confidence
        self.predictor.min_confidence = wanted if wanted >= 0 else own

    def process(self, frame: Frame) -> Perception:
        started = time.monotonic()
        segmentation = self.predictor(frame.rgb)
        model_s = time.monotonic() - started
        navigation = self._navigator.update(frame.rgb, segmentation, frame.stamp_s, frame.frame_id)
        if self.model_doubt and navigation.scan:
            navigation = replace(navigation, scan=None, fault=NotSetUpError(self.model_doubt))
        try:
            now_s = self.now_s()
            check_clock(frame.stamp_s, now_s, now_s - frame.arrived_s, self.parameters.max_age_s)
        except BlindError as fault:
            navigation = replace(navigation, scan=None, fault=fault.detached())
        return Perception(frame, segmentation, navigation, model_s)
