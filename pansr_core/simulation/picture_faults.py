"""Faults of a lens, a sensor or a stream, to inject into pictures.

    rgb = PICTURE_FAULTS["tape"](rgb, np.random.default_rng(seed))

The same seed gives the same fault in the same place, so a fault can last over several frames.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.navigation.checks.causes import Cause
from pansr_core.simulation import fault_effects as effects
from pansr_core.simulation import fault_regions as regions
from pansr_core.simulation.fault_regions import Pixel, Size

Effect = Callable[[np.ndarray, Generator], np.ndarray]
Region = Callable[[Size, Generator, Pixel], np.ndarray]

_WHOLE = (regions.everywhere,)
_PATCHES = (regions.side, regions.box, regions.blob)
_ROWS = (regions.band, regions.tail)


class PictureFault(NamedTuple):
    cause: Cause
    effect: Effect
    regions: tuple[Region, ...]  # one is drawn each time

    def __call__(
        self, rgb: np.ndarray, random: Generator, at_xy: Pixel | None = None
    ) -> np.ndarray:
        """A faulty copy of an [H, W, 3] uint8 picture.

        The fault hides the pixel `at_xy`, or else a random one in the lower half.
        """
        return self.with_opacity(rgb, random, at_xy)[0]

    def with_opacity(
        self, rgb: np.ndarray, random: Generator, at_xy: Pixel | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The faulty copy, and how much of each pixel is hidden: [H, W] from 0 to 1."""
        height, width = rgb.shape[:2]
        anywhere = (random.uniform(0.05, 0.95) * width, random.uniform(0.45, 0.9) * height)
        region = self.regions[random.integers(len(self.regions))]
        opacity = region((height, width), random, at_xy or anywhere)
        spoilt = self.effect(rgb, random)
        if region is regions.everywhere:
            return spoilt, opacity
        return cv2.blendLinear(spoilt, rgb, opacity, 1 - opacity), opacity


# The appearance network is fitted to these.
FITTED_FAULTS = {
    "flat cover": PictureFault(Cause.COVERED, effects.flat, _PATCHES),
    "shaded cover": PictureFault(Cause.COVERED, effects.shaded, _PATCHES + _WHOLE),
    "mottled cover": PictureFault(Cause.COVERED, effects.mottled, _PATCHES + _WHOLE),
    "grainy cover": PictureFault(Cause.COVERED, effects.grainy, (*_PATCHES, regions.tail)),
    "tape": PictureFault(Cause.COVERED, effects.shaded, (regions.strip,)),
    "film": PictureFault(Cause.COVERED, effects.filmed, _PATCHES),
    "drops": PictureFault(Cause.BLURRED, effects.refracted, (regions.spots, regions.blob)),
    "smear": PictureFault(Cause.BLURRED, effects.defocused, (*_PATCHES, regions.strip)),
    "defocus": PictureFault(Cause.BLURRED, effects.defocused, _WHOLE),
    "shake": PictureFault(Cause.BLURRED, effects.shaken, _WHOLE),
    "fog": PictureFault(Cause.FOGGED, effects.fogged, _WHOLE),
    "fogged patch": PictureFault(Cause.FOGGED, effects.fogged, _PATCHES),
    "dark": PictureFault(Cause.DARK, effects.darkened, _WHOLE),
    "shadow": PictureFault(Cause.DARK, effects.darkened, _PATCHES),
    "overexposure": PictureFault(Cause.OVEREXPOSED, effects.overexposed, _WHOLE),
    "glare": PictureFault(Cause.OVEREXPOSED, effects.overexposed, _PATCHES),
    "flare": PictureFault(Cause.OVEREXPOSED, effects.dazzled, (regions.halo,)),
    "misty patch": PictureFault(Cause.FOGGED, effects.filmed, (regions.halo,)),
    "soft smear": PictureFault(Cause.BLURRED, effects.defocused, (regions.halo,)),
    "noise": PictureFault(Cause.NOISY, effects.noisy, _WHOLE),
    "noisy patch": PictureFault(Cause.NOISY, effects.noisy, _PATCHES + _ROWS),
    "missing rows": PictureFault(Cause.TORN, effects.unfilled, _ROWS),
    "streaked rows": PictureFault(Cause.TORN, effects.streaked, _ROWS),
    "missing lines": PictureFault(Cause.TORN, effects.striped, _ROWS + _WHOLE),
    "shifted rows": PictureFault(Cause.TORN, effects.shifted, _ROWS),
    "stale rows": PictureFault(Cause.TORN, effects.misplaced, _ROWS),
    "tinted rows": PictureFault(Cause.TORN, effects.discoloured, _ROWS),
    "wrong blocks": PictureFault(Cause.TORN, effects.corrupted, (*_ROWS, regions.box)),
    "blocks": PictureFault(Cause.TORN, effects.blocky, (*_ROWS, regions.box, *_WHOLE)),
}

# No check is fitted or tuned to these, so they show what becomes of faults that nobody foresaw.
HELD_OUT_FAULTS = {
    "mud spatter": PictureFault(Cause.COVERED, effects.mottled, (regions.spots,)),
    "net": PictureFault(Cause.COVERED, effects.woven, _PATCHES),
    "salt crust": PictureFault(Cause.FOGGED, effects.crusted, _PATCHES + _WHOLE),
    "wiper streak": PictureFault(Cause.BLURRED, effects.shaken, (regions.strip, regions.side)),
    "starved stream": PictureFault(Cause.TORN, effects.posterised, _WHOLE),
    "speckle": PictureFault(Cause.NOISY, effects.speckled, _WHOLE + _ROWS),
}

PICTURE_FAULTS = FITTED_FAULTS | HELD_OUT_FAULTS
