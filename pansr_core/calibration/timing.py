"""Compares the pictures' motion with the boat's, both by features and by the horizon."""

import numpy as np

from pansr_core.calibration.alignment import Alignment, align
from pansr_core.calibration.estimate import Estimate, UndeterminedError
from pansr_core.calibration.horizon_fit import Horizon
from pansr_core.calibration.motion import Motion
from pansr_core.calibration.picture_turns import measure_turns
from pansr_core.calibration.recording import Recording
from pansr_core.navigation.geometry.camera_pose import wrapped
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, levelling, rotation_of

_MOST_OFFSET_S = 9.9  # time_offset_s has no room for more


def find_alignment(
    recording: Recording, motion: Motion, horizons: dict[int, Horizon], rpy_rad: np.ndarray
) -> Alignment:
    """Its yaw is the correction to `rpy_rad`, whose roll and pitch must be about right."""
    if not motion.is_prompt:
        raise UndeterminedError("it takes an IMU with an orientation or a gyro: record one")
    if abs(recording.clock_offset_s) > _MOST_OFFSET_S:
        raise UndeterminedError(
            f"the images' stamps are {-recording.clock_offset_s:+.0f} s from those of "
            f"{motion.source}: put both on one clock"
        )
    level = levelling(motion.usual_up)
    camera_to_level = level @ rotation_of(*rpy_rad) @ OPTICAL_TO_BODY
    turns = measure_turns(recording.stamps_s, recording.features, recording.lens)
    horizon_stamps_s = recording.keyframe_stamps_s[list(horizons)]
    ups = np.reshape([horizon.up for horizon in horizons.values()], (-1, 3))

    def measured_turns(offset_s: float) -> np.ndarray:
        return motion.turns_at(turns.stamps_s + offset_s) @ level.T

    def measured_ups(offset_s: float) -> np.ndarray:
        return motion.rotations_at(horizon_stamps_s + offset_s)[:, 2] @ level.T

    attempts = [
        (turns.vectors, measured_turns, f"land and clouds in {len(turns.vectors)} frames"),
        (ups, measured_ups, f"the horizon's rocking in {len(ups)} frames"),
    ]
    # The attempt with more to go on gives the better reason for a failure.
    attempts.sort(key=lambda attempt: -len(attempt[0]))
    found = []
    failures = []
    for seen, measured, source in attempts:
        try:
            level_seen = seen @ camera_to_level.T
            found.append(align(level_seen, measured, recording.clock_offset_s, source))
        except UndeterminedError as failure:
            failures.append(failure)
    if not found:
        raise failures[0]
    return Alignment(_best([one.offset_s for one in found]), _best([one.yaw_rad for one in found]))


def _best(estimates: list[Estimate]) -> Estimate:
    """The most certain, made less so by what the others cannot account for."""
    best = min(estimates, key=lambda estimate: estimate.uncertainty)
    # Offsets are less than π apart, so wrapping changes only yaws.
    differences = wrapped(np.array([estimate.value for estimate in estimates]) - best.value)
    excess = np.max(np.abs(differences) - [estimate.uncertainty for estimate in estimates])
    return best._replace(uncertainty=max(best.uncertainty, float(excess)))
