"""The camera's height above the water, from passed things or from one distance that is known."""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration import passed_things
from pansr_core.calibration.estimate import Estimate, UndeterminedError
from pansr_core.calibration.keyframe import Keyframe
from pansr_core.calibration.passed_things import Errors, Sightings
from pansr_core.calibration.rays import rays_at
from pansr_core.calibration.recording import Recording
from pansr_core.calibration.views import Views
from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.lens import Lens

_TAPE_ERROR = 0.02
_SAME_RANGE = 1.15  # two things whose ranges differ by less may both pass for the nearest


class KnownDistance(NamedTuple):
    """Along the water, from below the camera to where a thing meets the water."""

    range_m: float
    time_s: float  # from the bag's start
    pixel_xy: tuple[float, float] | None  # None is the nearest thing in view

    def keyframe_in(self, recording: Recording) -> int:
        times_s = recording.bag_times_s[[keyframe.frame for keyframe in recording.keyframes]]
        return min(int(np.searchsorted(times_s, self.time_s)), len(times_s) - 1)


def height_by_passing(recording: Recording, views: Views, errors: Errors) -> Estimate:
    if views.cameras_m is None:
        raise UndeterminedError(
            f"the bag has no odometry that turns with the IMU: {passed_things.ADVICE}"
        )
    rows = []
    for number in np.flatnonzero(np.isfinite(views.cameras_m).all(1)):
        for thing in recording.keyframes[number].things:
            world_rays = thing.rays @ views.camera_to_world[number].T
            angles_rad = passed_things.sight(world_rays, recording.lens.pixel_rad)
            if angles_rad and np.isfinite(angles_rad).all():
                rows.append((number, views.cameras_m[number], *angles_rad, thing.is_buoy))
    if not rows:
        raise UndeterminedError(f"nothing was passed closely: {passed_things.ADVICE}")
    sightings = Sightings._make(np.array(column) for column in zip(*rows, strict=True))
    return passed_things.height_from_passing(sightings, errors)


def height_by_distance(
    keyframe: Keyframe, lens: Lens, up: np.ndarray, distance: KnownDistance, error_rad: float
) -> tuple[Estimate, np.ndarray]:
    """Also gives the point that was used, as fractions of the picture.

    `up` is the vertical in the optical frame; `error_rad` is the uncertainty of a depression.
    """
    size_xy = np.array(lens.size[::-1])
    if distance.pixel_xy is None:
        point_xy = _nearest_waterline(keyframe, up) + np.array([0, 0.5]) / size_xy
    else:
        point_xy = (np.array(distance.pixel_xy) + 0.5) / size_xy
        if not ((point_xy >= 0) & (point_xy <= 1)).all():
            raise PansrError(f"--distance-pixel is outside the {size_xy[0]}x{size_xy[1]} picture")
    depression_rad = np.arcsin(-rays_at(lens, point_xy[None])[0] @ up)
    column, row = point_xy * size_xy - 0.5
    place = f"pixel {column:.0f} {row:.0f}"
    if not depression_rad > error_rad:
        raise UndeterminedError(f"{place} is not clearly below the horizon: measure a nearer thing")
    height_m = distance.range_m * np.tan(depression_rad)
    uncertainty_m = np.hypot(
        distance.range_m * error_rad / np.cos(depression_rad) ** 2, _TAPE_ERROR * height_m
    )
    return Estimate(height_m, uncertainty_m, f"{distance.range_m:g} m to {place}"), point_xy


def _nearest_waterline(keyframe: Keyframe, up: np.ndarray) -> np.ndarray:
    things = sorted(keyframe.things, key=lambda thing: (thing.rays @ up).min())
    slopes = [-(thing.rays @ up).min() for thing in things]
    if not things or (len(things) > 1 and slopes[0] < _SAME_RANGE * slopes[1]):
        raise UndeterminedError(
            "no one boat or buoy is plainly the nearest in that frame: give --distance-pixel"
        )
    return things[0].fractions_xy[(things[0].rays @ up).argmin()]
