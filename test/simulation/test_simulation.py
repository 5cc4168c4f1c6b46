"""The renderer against geometry worked out by hand."""

import numpy as np
import pytest

from pansr_core.simulation.render import render
from pansr_core.simulation.scenarios import random_frame
from pansr_core.simulation.scene import Body, Camera, Part, Scene, Shore
from pansr_core.structures.classes import BUOY, SKY, STATIC_OBSTACLE, WATER

# A focal length of 200 pixels, 2 m above the water.
VIEW = {"width": 400, "height": 300, "field_of_view_rad": np.pi / 2}
CUBE = (Part(np.array([(x, y, z) for x in (0, 1) for y in (-1, 1) for z in (0, 3)]), (200, 0, 0)),)


def test_a_box_covers_exactly_its_projection_and_moves():
    scene = Scene((Body(BUOY, CUBE, (30, 0), velocity_mps=(-5, 0)),))
    labels = render(scene, Camera(**VIEW), time_s=2).labels
    assert labels.windows()[3] == (slice(140, 170), slice(190, 210))  # 10 pixels to the metre
    assert (labels.indices == 4).sum() == 600


def test_port_is_left_and_the_nearer_hides_the_farther():
    scene = Scene((Body(BUOY, CUBE, (20, 5)), Body(BUOY, CUBE, (60, 15))))
    near, far = render(scene, Camera(**VIEW)).labels.windows()[3:]
    assert near[1].start == 140 and far is None


def test_pitching_down_raises_the_horizon():
    classes = render(Scene(), Camera(**VIEW, pitch_rad=np.arctan(0.1))).labels.category_ids()
    assert (classes[:130] == SKY.id).all() and (classes[130:] == WATER.id).all()


def test_a_quay_stands_on_the_water():
    scene = Scene(shores=(Shore((40, 500), (40, -500), 4, roughness=0),))
    column = render(scene, Camera(**VIEW)).labels.category_ids()[:, 200]
    assert column.tolist() == [SKY.id] * 140 + [STATIC_OBSTACLE.id] * 20 + [WATER.id] * 140


@pytest.mark.filterwarnings("error")
def test_random_scenes_follow_their_seed():
    for seed in range(10):
        first, again, other = (random_frame(s, 96, 64).rgb for s in (seed, seed, seed + 1))
        assert (first == again).all() and (first != other).any()
