"""Random changes of view and of colour."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pansr_core.structures.labels import LabelledFrame, Labels
from pansr_core.training.data_config import Data

_PADDING = (128, 128, 128)
_GREY = np.array([0.299, 0.587, 0.114])


def happens(share: float, random: Generator) -> bool:
    """Draws nothing for a share of 0, so that an unused option leaves a seed's samples alone."""
    return share > 0 and random.random() < share


def transform(
    frame: LabelledFrame,
    scale: float,
    flip: bool,
    roll_deg: float,
    centre: np.ndarray,
    size: np.ndarray,
) -> LabelledFrame:
    """Puts the picture's middle at `centre` (x, y) of a canvas of `size` (width, height), in px."""
    rgb, labels = frame
    picture_size = np.array(labels.indices.shape[::-1])

    def warp(image: np.ndarray, interpolation: int, padding: tuple[int, ...]) -> np.ndarray:
        extent = np.array(image.shape[1::-1])
        zoom = scale * picture_size / extent * (-1 if flip else 1, 1)
        linear = cv2.getRotationMatrix2D((0, 0), roll_deg, 1)[:, :2] * zoom
        matrix = np.column_stack([linear, centre - 0.5 - linear @ (extent - 1) / 2])
        return cv2.warpAffine(
            image, matrix, size.tolist(), flags=interpolation, borderValue=padding
        )

    if scale < 0.7:  # warping alone would alias
        smaller = np.ceil(picture_size * scale).astype(int).tolist()
        rgb = cv2.resize(rgb, smaller, interpolation=cv2.INTER_AREA)
    indices = warp(labels.indices, cv2.INTER_NEAREST, (0,))
    return LabelledFrame(warp(rgb, cv2.INTER_LINEAR, _PADDING), Labels(indices, labels.segments))


def random_view(frame: LabelledFrame, data: Data, random: Generator) -> LabelledFrame:
    """Large-scale jitter: flip, scale, roll and crop, padding right and bottom with void."""
    crop = np.array(data.crop[::-1])
    extent = np.array(frame.rgb.shape[1::-1])
    ratios = crop / extent
    fitting_scale = ratios.min() if data.fit == "inside" else ratios.max()
    scale = fitting_scale * random.uniform(*data.scale)
    corner = -random.random(2) * np.maximum(extent * scale - crop, 0)
    roll_deg = random.uniform(-1, 1) * data.roll_deg
    if random.random() >= 0.5:
        roll_deg = 0
    flip = random.random() < 0.5
    return transform(frame, scale, flip, roll_deg, corner + extent * scale / 2, crop)


def random_colour(rgb: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    """Another camera, on another day: white balance, hue, saturation, exposure and gamma."""
    strength *= random.random() ** 0.5

    def factor(low: float, high: float) -> float:
        return float(np.exp(strength * random.uniform(np.log(low), np.log(high))))

    cast = np.array(cv2.mean(rgb)[:3]) + 1
    gains = (cast.mean() / cast) ** (strength * random.uniform(0, 1.5))
    gains *= [factor(0.8, 1.25) for _ in "rgb"]
    hue = Rotation.from_rotvec(np.full(3, strength * random.normal(0, 0.25))).as_matrix()
    saturation = factor(0.35, 2.6) if random.random() > 0.04 * strength else 0
    matrix = (saturation * np.eye(3) + (1 - saturation) * _GREY) @ hue * gains
    levels = np.linspace(0, 1, 256) ** factor(0.6, 2.2)
    levels = ((levels - 0.5) * factor(0.6, 1.4) + 0.5) * factor(0.45, 1.4)
    return cv2.LUT(cv2.transform(rgb, matrix), (255 * levels.clip(0, 1) + 0.5).astype(np.uint8))


def random_focus(rgb: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    """Blur or sharpening, and sensor noise."""
    if random.random() < 0.5 * strength:
        blurred = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.5, 1.5))
        amount = random.uniform(0.5, 2) if random.random() < 0.5 else -1
        rgb = cv2.addWeighted(rgb, 1 + amount, blurred, -amount, 0)
    if random.random() < 0.3 * strength:
        noise = np.frombuffer(random.bytes(rgb.size), np.uint8).reshape(rgb.shape)
        share = random.uniform(0.01, 0.08)
        rgb = cv2.addWeighted(rgb, 1, noise, share, -127.5 * share)
    return rgb
