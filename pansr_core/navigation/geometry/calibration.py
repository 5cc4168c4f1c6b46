"""A CameraInfo, checked against the picture's size and against itself."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import NotSetUpError

_FISHEYE_MODELS = ("equidistant", "fisheye", "equi", "kannala_brandt")
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady")
_PINHOLE_LENGTHS = (5, 8, 12, 14)  # those that OpenCV takes
_FIELDS_OF_VIEW_DEG = (1, 165)  # of a pinhole
_MOST_FISHEYE_FIELD_DEG = 400  # across the picture, of which the lens's circle may fill a part
_MOST_ASPECT = 2.1  # of a pixel, as in one field of interlaced video
_CENTRE_RANGE = (0.65, 1.35)  # the principal point's column, over the middle one
_LEAST_SCALING = 0.17
_MOST_FOCAL_RATIO = 1.25


class Calibration(NamedTuple):
    """The content of a CameraInfo."""

    width: int
    height: int
    k: tuple[float, ...]
    distortion_model: str = "plumb_bob"
    d: tuple[float, ...] = ()
    r: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)
    p: tuple[float, ...] = (0,) * 12
    binning: tuple[int, int] = (0, 0)  # x, y; 0 is 1
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width, height; zeros are everything


class Intrinsics(NamedTuple):
    """Of the picture as it arrives, after its region of interest and binning."""

    matrix: np.ndarray  # [3, 3]
    distortion: np.ndarray  # as OpenCV takes it
    rectification: np.ndarray  # [3, 3]
    is_fisheye: bool


def intrinsics_of(
    calibration: Calibration, size: tuple[int, int], is_rectified: bool
) -> Intrinsics:
    """`size` is the picture's (height, width). Raises NotSetUpError, naming what is wrong."""
    height, width = size
    model = calibration.distortion_model.strip().lower().replace(" ", "_")
    is_fisheye = model in _FISHEYE_MODELS and not is_rectified
    name, matrix = _chosen_matrix(calibration, model, is_rectified)
    if not (calibration.width or calibration.height):
        calibration = calibration._replace(width=width, height=height)
    corner, binning = _window(calibration, size)
    _check_matrix(name, matrix, calibration, is_fisheye)

    matrix[:2, 2] += 0.5 - corner
    matrix[:2] /= binning[:, None]
    matrix[:2, 2] -= 0.5
    if is_rectified:
        return Intrinsics(matrix, np.zeros(4), _rectification(calibration), False)
    return Intrinsics(matrix, _distortion(calibration, model), np.eye(3), is_fisheye)


def _chosen_matrix(
    calibration: Calibration, model: str, is_rectified: bool
) -> tuple[str, np.ndarray]:
    matrices = {
        "K": np.array(calibration.k, float).reshape(3, 3),
        "P": np.array(calibration.p, float).reshape(3, 4)[:, :3].copy(),
    }
    filled = [name for name, matrix in matrices.items() if _has_focal_length(matrix)]
    name = "P" if is_rectified else "K"
    # Without distortion, the raw picture and the rectified one are the same.
    are_alike = not any(calibration.d) and model not in _FISHEYE_MODELS
    are_alike = are_alike and np.allclose(_rectification(calibration, is_used=False), np.eye(3))
    if name not in filled and not (filled and are_alike):
        raise NotSetUpError(
            f"the camera is not calibrated: its CameraInfo has no focal length in {name}"
        )
    if are_alike and len(filled) == 2:
        _check_agreement(matrices["K"], matrices["P"])
    name = name if name in filled else filled[0]
    return name, matrices[name]


def _has_focal_length(matrix: np.ndarray) -> bool:
    return bool(np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0)


def _check_agreement(k: np.ndarray, p: np.ndarray) -> None:
    """A P with another centre is a simulator's unset default, and says nothing about K."""
    has_same_centre = np.allclose(k[:2, 2], p[:2, 2], rtol=0.1)
    if has_same_centre and abs(np.log(k[0, 0] / p[0, 0])) > np.log(_MOST_FOCAL_RATIO):
        raise NotSetUpError(
            f"CameraInfo has no distortion, but the focal length {k[0, 0]:.0f} in K and "
            f"{p[0, 0]:.0f} in P: calibrate the camera again"
        )


def _check_matrix(
    name: str, matrix: np.ndarray, calibration: Calibration, is_fisheye: bool
) -> None:
    if matrix[2, :2].any():
        raise NotSetUpError(f"CameraInfo's {name} is transposed: give it row by row")
    focal_x, focal_y = matrix.diagonal()[:2]
    size = np.maximum((calibration.width, calibration.height), 1)
    half_tangent = size.max() / 2 / focal_x
    field_deg = np.degrees(2 * (half_tangent if is_fisheye else np.arctan(half_tangent)))
    least_deg, most_deg = _FIELDS_OF_VIEW_DEG
    is_square = 1 / _MOST_ASPECT < focal_x / focal_y < _MOST_ASPECT
    if not (
        is_square and least_deg < field_deg < (_MOST_FISHEYE_FIELD_DEG if is_fisheye else most_deg)
    ):
        raise NotSetUpError(
            f"CameraInfo's focal lengths {focal_x:g} and {focal_y:g} give a field of view of "
            f"{field_deg:.0f}°: they must be in pixels, and about equal"
        )

    # A matrix for another size has its principal point off by the same factor as its focal length.
    across, down = (matrix[:2, 2] + 0.5) / (size / 2)
    is_scaled = abs(across - down) < 0.1 * across and abs(across - 1) > _LEAST_SCALING
    if is_scaled or not (_CENTRE_RANGE[0] < across < _CENTRE_RANGE[1] and 0 < down < 2):
        raise NotSetUpError(
            f"CameraInfo's principal point ({matrix[0, 2]:.0f}, {matrix[1, 2]:.0f}) is far from "
            f"the middle of {size[0]}x{size[1]}: calibrate at this size, or describe a crop by roi"
        )


def _window(calibration: Calibration, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The picture's corner on the sensor, and its binning, both as (x, y)."""
    sensor = np.array([calibration.width, calibration.height])
    has_roi = all(calibration.roi[2:])
    corner = np.array(calibration.roi[:2])
    extent = np.array(calibration.roi[2:]) if has_roi else sensor
    if (corner + extent > sensor).any():
        raise NotSetUpError(
            f"CameraInfo's roi reaches beyond its {sensor[0]}x{sensor[1]}: give the size and the "
            "calibration of the whole sensor"
        )
    binning = np.maximum(calibration.binning, 1)
    if tuple(sensor) == tuple(extent) == size[::-1]:
        return corner, np.ones(2)  # some drivers calibrate the binned picture, and name the binning
    width, height = extent // binning
    if (height, width) != size:
        raise NotSetUpError(
            f"CameraInfo describes {width}x{height} pictures, but they are {size[1]}x{size[0]}: "
            "calibrate at this size, or set its binning and roi"
        )
    return corner, binning


def _rectification(calibration: Calibration, is_used: bool = True) -> np.ndarray:
    rotation = np.reshape(calibration.r, (3, 3)) if any(calibration.r) else np.eye(3)
    if is_used and not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
        raise NotSetUpError("CameraInfo's R is not a rotation: calibrate the camera again")
    return rotation


def _distortion(calibration: Calibration, model: str) -> np.ndarray:
    """Drivers pad the coefficients with zeros, or leave the last zeros out."""
    values = np.trim_zeros(np.array(calibration.d, float), "b")
    if not len(values):
        return np.zeros(4)
    lengths = _PINHOLE_LENGTHS if model in _PINHOLE_MODELS else (4,)
    is_known = model in _PINHOLE_MODELS or model in _FISHEYE_MODELS
    if not is_known or len(values) > lengths[-1] or not np.isfinite(values).all():
        raise NotSetUpError(
            f"CameraInfo has {len(calibration.d)} coefficients of the distortion model "
            f"'{calibration.distortion_model}': use plumb_bob (5), rational_polynomial (8) or "
            "equidistant (4)"
        )
    length = next(length for length in lengths if length >= len(values))
    return np.pad(values, (0, length - len(values)))
