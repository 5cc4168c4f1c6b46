"""One frame on its way: it arrives, is decoded, goes through the model, and is navigated by."""

from typing import NamedTuple

import numpy as np

from pansr_core.messages.camera_stream import EncodedImage, Stamp
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.navigator import Navigation
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.parameters import Parameters
from pansr_core.structures.segmentation import Segmentation


class Arrival(NamedTuple):
    camera: str
    image: EncodedImage
    arrived_s: float  # on the stamps' clock


class Frame(NamedTuple):
    camera: str
    rgb: np.ndarray  # [H, W, 3] uint8
    stamp: Stamp
    arrived_s: float  # on the stamps' clock
    started_s: float  # steady
    snapshot: NodeParameters  # every stage of this frame uses these, whatever is set meanwhile

    @property
    def parameters(self) -> Parameters:
        return self.snapshot.cameras[self.camera]

    @property
    def exposure(self) -> Stamp:
        """Its stamp on the clock of the other sensors."""
        offset_ns = round(self.parameters.time_offset_s * 1e9)
        return self.stamp._replace(time_ns=max(self.stamp.time_ns + offset_ns, 0))


class Inference(NamedTuple):
    frame: Frame
    segmentation: Segmentation
    model_s: float


class Perception(NamedTuple):
    frame: Frame
    segmentation: Segmentation
    navigation: Navigation  # its scan ends at remembered obstacles too
    local_map: LocalMap
