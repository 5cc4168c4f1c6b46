"""The pixels at which labels change. Whatever is nearest along a bearing is one of them."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.field_of_view import FieldOfView


class Outline(NamedTuple):
    """The visible pixels that are not water, and border another label or the edge of the view."""

    pixels: np.ndarray  # flat indices
    labels: np.ndarray
    neighbours: np.ndarray  # the label across the border; a pixel's own at the edge of the view
    rays: np.ndarray  # [3, N]


def trace_outline(panoptic: np.ndarray, field: FieldOfView, water: int) -> Outline:
    """From the labels [H, W], of which `water` is one. Rays are in the optical frame."""
    flat = panoptic.ravel()
    width = panoptic.shape[1]
    inside = [field.rim]
    outside = [field.rim]
    for step in (1, width):
        changes = np.flatnonzero(flat[step:] != flat[:-step])
        if step == 1:
            changes = changes[changes % width != width - 1]  # a row's end does not touch the next
        inside += [changes, changes + step]
        outside += [changes + step, changes]
    pixels = np.concatenate(inside)
    across = np.concatenate(outside)
    wanted = np.flatnonzero((flat[pixels] != water) & field.is_visible.ravel()[pixels])
    pixels = pixels[wanted]
    across = across[wanted]
    rows = pixels // width
    return Outline(pixels, flat[pixels], flat[across], field.lens.rays(pixels - rows * width, rows))
