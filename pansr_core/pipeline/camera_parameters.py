"""From the node's flat parameters, such as `port.camera_rpy_deg`, to each camera's own."""

import difflib
from collections.abc import Callable
from typing import Any, NamedTuple

from pansr_core.errors import PansrError
from pansr_core.pipeline.parameters import Parameters
from pansr_core.support.settings import unknown_name

PER_CAMERA = [
    "required",
    "image_topic",
    "camera_info_topic",
    "image_transport",
    "image_bits",
    "max_rate_hz",
    "camera_xyz_m",
    "camera_rpy_deg",
    "camera_correction_rpy_deg",
    "camera_height_m",
    "check_water_appearance",
    "image_geometry",
    "own_boat_polygon",
    "own_boat_mask",
    "time_offset_s",
]


class NodeParameters(NamedTuple):
    values: dict[str, Any]  # checked and flat: every shared one, and those that a camera replaces
    shared: Parameters
    cameras: dict[str, Parameters]  # a lone camera without a name has the name ""

    def only(self, camera: str) -> "NodeParameters":
        """As if the boat had no other camera."""
        return self._replace(cameras={camera: self.cameras[camera]})

    @classmethod
    def parse(cls, values: dict[str, Any], warn: Callable[[str], object]) -> "NodeParameters":
        """A file may hold other nodes' parameters under /**, so only near misses are errors."""
        ours = {}
        listed = values.get("cameras")
        prefixes = tuple(f"{name}." for name in (listed if isinstance(listed, list) else ()))
        for name, value in values.items():
            camera, _, key = name.rpartition(".")
            known = PER_CAMERA if camera else Parameters.model_fields
            if name.startswith(prefixes) or difflib.get_close_matches(key, known, cutoff=0.8):
                ours[name] = value
            else:
                warn(f"ignoring the unknown parameter '{name}'")
        shared = Parameters.parse({n: v for n, v in ours.items() if "." not in n}, "parameters")
        checked = shared.model_dump(mode="json")
        own: dict[str, dict[str, Any]] = {camera: {} for camera in shared.cameras}
        for name in (name for name in ours if "." in name):
            camera, _, key = name.rpartition(".")
            if camera not in own:
                raise PansrError(f"parameters: {name}: '{camera}' is not listed in cameras")
            if key not in PER_CAMERA:
                is_shared = key in Parameters.model_fields
                problem = f"all cameras share {key}" if is_shared else unknown_name(key, PER_CAMERA)
                raise PansrError(f"parameters: {name}: {problem}")
            own[camera][key] = ours[name]
        cameras = {}
        for camera, replaced in own.items():
            frame = {"level_frame": f"{shared.level_frame}_{camera}"} if camera else {}
            cameras[camera] = Parameters.parse(
                shared.model_dump() | replaced | frame, f"parameters of {camera}"
            )
            dumped = cameras[camera].model_dump(mode="json")
            checked |= {f"{camera}.{key}": dumped[key] for key in replaced}
        return cls(checked, shared, cameras)
