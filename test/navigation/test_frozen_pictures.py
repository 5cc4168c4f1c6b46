"""A frozen picture in disguise, against live pictures that hardly change."""

import itertools

import numpy as np
import pytest

from pansr_core.navigation.checks.picture import PictureWatch
from pansr_core.navigation.faults import BlindError
from pansr_core.simulation.camera_variety import with_clock
from pansr_core.simulation.fault_effects import add_noise, as_jpeg
from pansr_core.simulation.render import render
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Camera, Scene, Weather

TIMES_S = np.arange(10) / 4


def frozen_at_s(pictures, frozen_after_s=1.0):
    watch = PictureWatch()
    for time_s, rgb in zip(TIMES_S, pictures, strict=False):
        try:
            watch.check(rgb, np.ones(rgb.shape[:2], bool), time_s, frozen_after_s)
        except BlindError as error:
            assert str(error) == "the picture is frozen"
            return time_s
    return None


@pytest.mark.parametrize("has_clock", [False, True])
@pytest.mark.parametrize("qualities", [[90], [90, 80], [95, 70, 85, 60, 75]])
def test_encoding_anew_and_a_clock_do_not_hide_a_frozen_picture(harbour, qualities, has_clock):
    still = add_noise(harbour.rgb, np.random.default_rng(0), 2)
    pictures = [
        as_jpeg(with_clock(still, 1234.5 + time_s) if has_clock else still, quality)
        for time_s, quality in zip(TIMES_S, itertools.cycle(qualities), strict=False)
    ]
    assert frozen_at_s(pictures) == 1
    assert frozen_at_s(pictures, frozen_after_s=2) == 2
    assert frozen_at_s(pictures, frozen_after_s=0) is None


def test_two_buffers_in_turn_are_frozen(harbour):
    random = np.random.default_rng(0)
    buffers = [add_noise(harbour.rgb, random, 2) for _ in range(2)]
    assert frozen_at_s(itertools.cycle(buffers)) == 1.25


def test_a_sensors_noise_shows_that_a_still_scene_is_live(harbour):
    random = np.random.default_rng(0)
    assert frozen_at_s(add_noise(harbour.rgb, random, 1.5) for _ in TIMES_S) is None


def test_a_boat_moored_on_calm_water_is_not_frozen():
    calm = Scene(HARBOUR.bodies[2:], HARBOUR.shores, Weather(waves=0.1))
    assert (
        frozen_at_s(as_jpeg(render(calm, Camera(), time_s).rgb, 85) for time_s in TIMES_S) is None
    )
