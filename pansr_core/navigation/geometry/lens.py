"""Which way each pixel looks. Rays are in the optical frame: x right, y down, z forward."""

from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.navigation.faults import NotSetUpError

_GRID_CELLS = 192  # along the longer side
_UNDISTORTION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-7)
_COEFFICIENTS = {
    "": (0,),
    "plumb_bob": (0, 4, 5, 8),
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
    "fisheye": (4,),
}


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


class Lens:
    """Undistortion is slow, so it is done once on a grid, and rays are interpolated in that."""

    def __init__(self, calibration: Calibration, size: tuple[int, int], is_rectified: bool) -> None:
        self.size = height, width = size
        self._is_fisheye = (
            calibration.distortion_model in ("equidistant", "fisheye") and not is_rectified
        )
        self._matrix = _picture_matrix(calibration, size, is_rectified)
        self._distortion = np.zeros(4) if is_rectified else _distortion(calibration)
        has_rotation = is_rectified and any(calibration.r)
        self._rectification = np.reshape(calibration.r, (3, 3)) if has_rotation else np.eye(3)
        self.pixel_rad = 1 / float(min(self._matrix[0, 0], self._matrix[1, 1]))

        self._step = max(1, max(size) // _GRID_CELLS)
        rows, columns = np.mgrid[
            : height + self._step : self._step, : width + self._step : self._step
        ]
        pixels = np.stack([columns, rows], axis=2).reshape(-1, 2).astype(float)
        rays = self._undistort(pixels)
        # Beyond the edge of what a model can describe, undistortion returns nonsense.
        rays[~(np.abs(self._distort(rays) - pixels).max(1) < 0.2)] = np.nan
        self._grid_shape = rows.shape
        self._grid = np.ascontiguousarray(rays.T, np.float32)
        self._least_z = np.nanmin(rays[:, 2], initial=1)

    def rays(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[3, N] of about unit length, for pixels of the picture. NaN where there is none."""
        x, y = (np.asarray(v, np.float32) / np.float32(self._step) for v in (columns, rows))
        left = np.floor(x)
        top = np.floor(y)
        first = top.astype(np.intp) * self._grid_shape[1] + left.astype(np.intp)
        a, b, c, d = (
            self._grid.take(first + step, axis=1, mode="clip")
            for step in (0, 1, self._grid_shape[1], self._grid_shape[1] + 1)
        )
        across = x - left
        for start, end in ((a, b), (c, d)):  # in place, as these are a frame's largest arrays
            end -= start
            end *= across
            start += end
        return a + (c - a) * (y - top)

    def pixels(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the unit rays [3, N] are in the picture, and their (columns, rows)."""
        chosen = np.flatnonzero(rays[2] >= self._least_z)
        pixels = self._distort(rays.T[chosen]).round()
        is_inside = ((pixels >= 0) & (pixels < self.size[::-1])).all(1)
        chosen = chosen[is_inside]
        pixels = pixels[is_inside].astype(int).T
        # A strong distortion folds rays from outside the view back into the picture.
        is_same = np.abs(self.rays(*pixels) - rays[:, chosen]).max(0) < 3 * self.pixel_rad + 1e-3
        return chosen[is_same], pixels[:, is_same]

    def without_rays(self) -> np.ndarray:
        """[H, W]: the pixels that the calibration does not cover, such as a fisheye's corners."""
        nodes = np.isnan(self._grid[0]).reshape(self._grid_shape)
        cells = nodes[:-1, :-1] | nodes[:-1, 1:] | nodes[1:, :-1] | nodes[1:, 1:]
        return cells.repeat(self._step, 0).repeat(self._step, 1)[: self.size[0], : self.size[1]]

    def _undistort(self, pixels: np.ndarray) -> np.ndarray:
        arguments = (pixels[:, None], self._matrix, self._distortion)
        if self._is_fisheye:
            points = cv2.fisheye.undistortPoints(*arguments)
        else:
            points = cv2.undistortImagePoints(*arguments, None, _UNDISTORTION).reshape(-1, 2)
            points = (points - self._matrix[:2, 2]) / self._matrix.diagonal()[:2]
        rays = np.column_stack([points.reshape(-1, 2), np.ones(len(pixels))]) @ self._rectification
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def _distort(self, rays: np.ndarray) -> np.ndarray:
        rays = rays @ self._rectification.T
        if not len(rays) or not (self._is_fisheye or self._distortion.any()):
            return rays[:, :2] / rays[:, 2:] * self._matrix.diagonal()[:2] + self._matrix[:2, 2]
        project = cv2.fisheye.projectPoints if self._is_fisheye else cv2.projectPoints
        still = np.zeros(3)
        return project(rays[:, None], still, still, self._matrix, self._distortion)[0].reshape(
            -1, 2
        )


def _picture_matrix(
    calibration: Calibration, size: tuple[int, int], is_rectified: bool
) -> np.ndarray:
    """The camera matrix of the picture as it arrives, after its region of interest and binning."""
    name, values = ("P", calibration.p) if is_rectified else ("K", calibration.k)
    matrix = np.array(values, float).reshape(3, -1)[:, :3].copy()
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise NotSetUpError(
            f"the camera is not calibrated: its CameraInfo has no focal length in {name}"
        )
    binning = np.maximum(calibration.binning, 1)
    corner = calibration.roi[:2]
    extent = (
        calibration.roi[2:] if all(calibration.roi[2:]) else (calibration.width, calibration.height)
    )
    width, height = extent // binning
    if (height, width) != size:
        raise NotSetUpError(
            f"CameraInfo describes {width}x{height} pictures, but they are {size[1]}x{size[0]}: "
            "calibrate at this size, or set its binning and roi"
        )
    matrix[:2, 2] += 0.5 - np.array(corner)
    matrix[:2] /= binning[:, None]
    matrix[:2, 2] -= 0.5
    return matrix


def _distortion(calibration: Calibration) -> np.ndarray:
    model = calibration.distortion_model
    values = np.array(calibration.d, float)
    if not values.any():
        return np.zeros(4)
    if model in ("equidistant", "fisheye") and not values[4:].any():
        values = values[:4]
    if len(values) not in _COEFFICIENTS.get(model, ()) or not np.isfinite(values).all():
        raise NotSetUpError(
            f"CameraInfo has {len(values)} coefficients of the distortion model '{model}': "
            "use plumb_bob (5), rational_polynomial (8) or equidistant (4)"
        )
    return values
