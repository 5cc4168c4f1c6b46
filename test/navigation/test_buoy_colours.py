"""The colour of buoys, in one picture and over a track."""

import csv
import io
import json

import cv2
import numpy as np
import pytest
from voyages import Voyage, exact_segmentation

from pansr_core.bags.writer import header, make
from pansr_core.data.footage import NamedFrame
from pansr_core.data.predictions import write_labels
from pansr_core.drawing.overlay import draw_overlay
from pansr_core.messages.obstacles import obstacles_message
from pansr_core.messages.planning import markers_message
from pansr_core.navigation.colour.classifier import NAMES, buoy_colours
from pansr_core.navigation.colour.palette import PAINTS_RGB
from pansr_core.navigation.colour.track_colours import TrackColours
from pansr_core.replay.obstacle_table import ObstacleTable
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Camera, Scene
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY, WATER
from pansr_core.structures.segmentation import Obstacle
from pansr_core.support.pictures import read_picture

PAINTS = {
    "red": (205, 35, 35),
    "orange": (240, 120, 25),
    "yellow": (235, 205, 40),
    "green": (25, 140, 85),
    "blue": (25, 70, 190),
    "black": (28, 28, 30),
    "white": (240, 240, 240),
}
ROW = Scene(
    tuple(Body(BUOY, buoy(1, PAINTS[name], "can"), (14, 2 * n - 6)) for n, name in enumerate(NAMES))
)
BOX = Obstacle(1000, BUOY, 1, (40, 20, 60, 60), 800, (50, 59))


@pytest.fixture(scope="module")
def row():
    rgb, labels = render(ROW, Camera())
    return rgb, exact_segmentation(labels)


def colour_of(top, bottom, water=(60, 90, 110), split=40):
    """Of one mask whose rows from `split` on have another colour."""
    rgb = np.full((80, 100, 3), water, np.uint8)
    rgb[:12] = (215, 215, 220)
    rgb[20:split, 40:60] = top
    rgb[split:60, 40:60] = bottom
    panoptic = np.full((80, 100), WATER.id, np.uint16)
    panoptic[20:60, 40:60] = BOX.segment_id
    return buoy_colours(rgb, panoptic, [BOX]).names[0]


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.4, 0.4, 0.4), (1, 0.9, 0.75), (0.8, 0.9, 1)])
def test_every_colour_is_named_in_dim_warm_and_cold_light(row, gains):
    rgb, found = row
    colours = buoy_colours(cv2.transform(rgb, np.diag(gains)), found.panoptic, found.obstacles)
    assert colours.names == NAMES
    assert (colours.confidences > 0.3).all()


def test_red_and_green_are_never_swapped_whatever_the_light_and_the_blur(row):
    rgb, found = row
    random = np.random.default_rng(0)
    for _ in range(60):
        lit = cv2.transform(rgb, np.diag(random.uniform(0.55, 1, 3) * random.uniform(0.1, 2.5)))
        blurred = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.1, 8))
        names = buoy_colours(blurred, found.panoptic, found.obstacles).names
        assert names[NAMES.index("red")] != "green"
        assert names[NAMES.index("green")] != "red"


def test_a_reflection_or_weed_at_the_foot_of_the_mask_does_not_count():
    assert colour_of(PAINTS["white"], (40, 110, 50), split=47) == "white"
    assert colour_of(PAINTS["yellow"], (150, 80, 20), split=44) == "yellow"


def test_one_mask_over_a_red_and_a_green_buoy_is_unknown():
    assert colour_of(PAINTS["red"], PAINTS["green"], split=46) == "unknown"
    assert colour_of(PAINTS["green"], PAINTS["red"], split=46) == "unknown"


def test_a_silhouette_does_not_take_the_colour_of_a_sunset_or_a_green_pond():
    assert colour_of((30, 40, 28), (30, 40, 28), water=(90, 125, 80)) == "black"
    rgb = np.full((80, 100, 3), (200, 80, 40), np.uint8)
    rgb[20:60, 40:60] = (50, 22, 14)
    assert buoy_colours(rgb, np.zeros((80, 100), np.uint16), [BOX]).names[0] in ("black", "unknown")


def test_a_monochrome_camera_gives_no_colours(row):
    rgb, found = row
    colours = buoy_colours(rgb[..., [1, 1, 1]], found.panoptic, found.obstacles)
    assert set(colours.names) == {"unknown"}
    assert not colours.confidences.any()


@pytest.mark.parametrize("box", [(0, 0, 0, 0), (-9, -9, 1, 1), (0, 0, 900, 900), (511, 9, 512, 10)])
def test_any_box_is_taken(row, box):
    rgb, found = row
    colours = buoy_colours(rgb, found.panoptic, [BOX._replace(segment_id=0, box_xyxy=box)])
    assert 0 <= colours.confidences[0] <= 1


def test_a_track_outvotes_glare_and_never_contradicts_the_picture_between_red_and_green():
    tracks = TrackColours()

    def settled(time_s, name, track=1):
        scores = np.array([[float(name == other) for other in NAMES]])
        return tracks.update(time_s, [BOX], np.array([track]), scores).names[0]

    assert {settled(time_s, "red") for time_s in np.arange(0, 2, 0.1)} == {"red"}
    assert [settled(2, "white"), settled(2.1, None)] == ["red", "red"]
    assert settled(2.1, "white", track=2) == "white"
    after_a_swap = [settled(time_s, "green") for time_s in np.arange(2.2, 9, 0.1)]
    assert "red" not in after_a_swap
    assert after_a_swap[-1] == "green"


def test_the_colour_reaches_every_output(tmp_path):
    scene = Scene((ROW.bodies[NAMES.index("green")], Body(BOAT, boat(5), (25, -8))))
    voyage = Voyage((480, 270))
    rgb, found = voyage.look(scene, Boat(1))
    navigation = voyage.see(scene, Boat(1), (rgb, found))
    stamp = header(10**9, "camera")

    entries = obstacles_message(make, stamp, navigation, "level").obstacles
    assert [(o.colour, o.range_source) for o in entries] == [("green", "camera"), ("", "camera")]
    assert entries[0].colour_confidence > 0.8
    post, name = markers_message(make, stamp, navigation).markers[1:3]
    assert name.text == "green buoy 1"
    assert post.color.g > 0.7 > post.color.r
    assert (draw_overlay(rgb, found) == PAINTS_RGB["green"]).all(2).any()

    table = io.StringIO()
    ObstacleTable(table).add("", stamp, navigation)
    rows = list(csv.DictReader(table.getvalue().splitlines()))
    assert [(r["colour"], r["range_source"]) for r in rows] == [("green", "camera"), ("", "camera")]

    write_labels(tmp_path, NamedFrame(name="one", source=tmp_path, rgb=rgb), found)
    written = json.loads((tmp_path / "detections" / "one.json").read_text())["obstacles"]
    assert [obstacle["colour"] for obstacle in written] == ["green", None]


def test_real_red_and_green_buoys_are_named_and_never_swapped(shared_data):
    folder = shared_data / "buoy_colours"
    pairs = []
    for name, boxes in json.loads((folder / "boxes.json").read_text()).items():
        rgb = read_picture(folder / "images" / name)
        buoys = [BOX._replace(segment_id=0, box_xyxy=tuple(box[1:])) for box in boxes]
        names = buoy_colours(rgb, np.zeros(rgb.shape[:2], np.uint16), buoys).names
        pairs += zip([box[0] for box in boxes], names, strict=True)
    assert np.mean([truth == found for truth, found in pairs]) > 0.84
    assert not {("red", "green"), ("green", "red")} & set(pairs)
