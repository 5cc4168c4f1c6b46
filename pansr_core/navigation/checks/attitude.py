"""Whether the picture contradicts the attitude."""

import numpy as np

from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.field_of_view import FieldOfView

_MOST_WATER_IN_THE_AIR = 0.5


def check_water_is_below(
    panoptic: np.ndarray, water: int, field: FieldOfView, view: CameraPose
) -> None:
    """A covered lens can be labelled water all over, which would read as open sea."""
    rows, columns = (np.linspace(0, side - 1, 16).astype(int) for side in panoptic.shape)
    rows = rows.repeat(16)
    columns = np.tile(columns, 16)
    _, depressions = view.angles(field.lens.rays(columns, rows))
    in_the_air = (depressions < -np.radians(3) - 3 * view.error_rad) & field.is_visible[
        rows, columns
    ]
    if (panoptic[rows, columns][in_the_air] == water).sum() > _MOST_WATER_IN_THE_AIR * max(
        in_the_air.sum(), 16
    ):
        raise BlindError(
            "water is seen above the horizon: a covered lens, or a wrong mount or attitude"
        )
