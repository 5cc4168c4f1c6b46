"""Which way each pixel looks. Rays are in the optical frame: x right, y down, z forward."""

import cv2
import numpy as np

from pansr_core.navigation.faults import NotSetUpError
from pansr_core.navigation.geometry.calibration import Calibration, intrinsics_of

__all__ = ["Calibration", "Lens"]

_GRID_CELLS = 192  # along the longer side
_UNDISTORTION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-7)
_LEAST_COVERAGE = 0.2  # of the picture, by pixels that have a ray


class Lens:
    """Undistortion is slow, so it is done once on a grid, and rays are interpolated in that."""

    def __init__(self, calibration: Calibration, size: tuple[int, int], is_rectified: bool) -> None:
        self.size = size
        height, width = size
        intrinsics = intrinsics_of(calibration, size, is_rectified)
        self._is_fisheye = intrinsics.is_fisheye
        self._matrix = intrinsics.matrix
        self._distortion = intrinsics.distortion
        self._rectification = intrinsics.rectification
        self.pixel_rad = 1 / float(min(self._matrix[0, 0], self._matrix[1, 1]))

        self._step = max(1, max(size) // _GRID_CELLS)
        rows, columns = np.mgrid[
            : height + self._step : self._step, : width + self._step : self._step
        ]
        pixels = np.stack([columns, rows], axis=2).reshape(-1, 2).astype(float)
        rays = self._undistort(pixels)
        # Beyond the edge of what a model can describe, undistortion returns nonsense.
        rays[~(np.abs(self._distort(rays) - pixels).max(1) < 0.2)] = np.nan
        if np.isfinite(rays[:, 0]).mean() < _LEAST_COVERAGE:
            raise NotSetUpError(
                "CameraInfo's distortion cannot be undone over most of the picture: check its "
                "model and coefficients"
            )
        self._grid_shape = rows.shape
        self._grid = np.ascontiguousarray(rays.T, np.float32)
        self._least_z = np.nanmin(rays[:, 2], initial=1)

    def rays(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[3, N] of about unit length, for pixels of the picture. NaN where there is none."""
        x = np.asarray(columns, np.float32) / np.float32(self._step)
        y = np.asarray(rows, np.float32) / np.float32(self._step)
        left = np.floor(x)
        top = np.floor(y)
        stride = self._grid_shape[1]
        first = top.astype(np.intp) * stride + left.astype(np.intp)
        across = x - left
        upper = self._along_row(first, across)
        lower = self._along_row(first + stride, across)
        return upper + (lower - upper) * (y - top)

    def _along_row(self, nodes: np.ndarray, across: np.ndarray) -> np.ndarray:
        """In place, as these are a frame's largest arrays."""
        start = self._grid.take(nodes, axis=1, mode="clip")
        step = self._grid.take(nodes + 1, axis=1, mode="clip")
        step -= start
        step *= across
        start += step
        return start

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
        pixels, _ = project(rays[:, None], still, still, self._matrix, self._distortion)
        return pixels.reshape(-1, 2)
