"""The one decision of what can be steered by, for each camera and for the whole boat."""

from typing import NamedTuple

from pansr_core.navigation.faults import BlindError, NoScanError
from pansr_core.pipeline.camera import Camera, Result
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.topics import BOAT


class Health(NamedTuple):
    results: tuple[Result, ...] = ()  # that the scan is made of, oldest first
    fault: NoScanError | None = None  # why there is no scan
    left_out: tuple[str, ...] = ()  # the blind cameras

    @property
    def is_healthy(self) -> bool:
        return bool(self.results)


def assess(cameras: dict[str, Camera], parameters: NodeParameters) -> dict[str, Health]:
    """By camera, and under BOAT for the scan of the whole boat."""
    health = {}
    for name, camera in cameras.items():
        result = camera.usable_result(parameters.shared.max_age_s)
        health[name] = Health((result,)) if isinstance(result, Result) else Health(fault=result)
    if BOAT in health:  # a lone camera without a name
        return health

    blind = tuple(name for name in cameras if not health[name].is_healthy)
    required = [name for name in blind if parameters.cameras[name].required]
    if required or len(blind) == len(cameras):
        fault = BlindError(f"none from {', '.join(required or blind)}")
        return health | {BOAT: Health(fault=fault, left_out=blind)}
    results = [result for its in health.values() for result in its.results]
    results.sort(key=lambda result: result.exposure.time_ns)
    return health | {BOAT: Health(tuple(results), left_out=blind)}
