"""The files for Nav2, twist_mux and ArduPilot, against those programs' rules and our scans."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from nav2_rules import ObstacleLayer
from voyages import Voyage, exact_segmentation

from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.map.settings import MapSettings
from pansr_core.pipeline.topics import TOPIC_TYPES, topic_name
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Camera, Scene
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY, LARS_CLASSES

CONFIG = Path(__file__).parents[2] / "config"
EMPTY = Scene()


def parameters_in(file, node):
    section = yaml.safe_load((CONFIG / file).read_text())[node]
    return section.get(node, section)["ros__parameters"]


@pytest.fixture(params=["local_costmap", "global_costmap"])
def costmap(request):
    return parameters_in("nav2.yaml", request.param)


def buoy_at(x_m, y_m=0.0):
    return Scene((Body(BUOY, buoy(0.7), (x_m, y_m)),))


class Trip:
    """The navigator's scans, with its memory, go into the layer."""

    def __init__(self, costmap, height_m=2.0):
        self.layer = ObstacleLayer(costmap)
        self._height_m = height_m
        self._voyage = Voyage(
            (320, 180), camera_height_m=height_m, check_water_appearance=False, frozen_after_s=0
        )
        self._map = LocalMap()

    def look(self, scene, time_s, x_m=0.0, heave_m=0.0):
        boat = Boat(time_s, (x_m, 0))
        camera = Camera(*self._voyage.size, position_m=(x_m, 0, self._height_m))
        rgb, labels = render(scene, camera, time_s)
        seen = self._voyage.see(scene, boat, (rgb, exact_segmentation(labels)))
        self._map = self._map.updated("", seen, time_s, MapSettings())
        scan = self._map.limit(seen.scan, seen.ego)
        self.layer.update(scan, complex(x_m), heave_m)
        return scan

    def nearest_lethal_m(self, place_m):
        return np.abs(self.layer.lethal_m - place_m).min(initial=np.inf)


@pytest.mark.parametrize("height_m", [0.5, 1, 2, 4])
def test_open_water_is_no_wall_whatever_the_usable_range(costmap, height_m):
    trip = Trip(costmap, height_m)
    scan = trip.look(EMPTY, 0)
    assert np.isposinf(scan.ranges).sum() > 100 and scan.range_max < 29 * height_m
    assert len(trip.layer.lethal_m) == 0


@pytest.mark.parametrize(("height_m", "range_m", "heave_m"), [(1, 20, -0.4), (4, 60, 3)])
def test_a_buoy_is_marked_and_cleared_once_it_has_gone(costmap, height_m, range_m, heave_m):
    trip = Trip(costmap, height_m)
    trip.look(buoy_at(range_m), 0, heave_m=heave_m)
    assert 0.65 * range_m < trip.nearest_lethal_m(0) < range_m
    for step in range(1, 6):
        trip.look(EMPTY, step / 5, heave_m=heave_m)
    assert len(trip.layer.lethal_m) == 0


def test_a_buoy_in_the_blind_zone_stays_marked_after_the_node_has_forgotten_it(costmap):
    trip = Trip(costmap)
    scene = buoy_at(12)
    for step in range(18):
        trip.look(scene, step / 4, x_m=step / 2)
    for time_s in (40, 40.1):
        scan = trip.look(scene, time_s, x_m=9)
    assert not np.isfinite(scan.ranges).any()
    assert trip.nearest_lethal_m(12) < 1


def test_what_is_too_close_is_marked(costmap):
    trip = Trip(costmap)
    scan = trip.look(buoy_at(5), 0)
    assert np.nanmin(scan.ranges) < 1.1 and trip.nearest_lethal_m(0) < 1.5


def test_silence_is_noticed_and_obstacles_are_inflated(costmap):
    layer = costmap["obstacle_layer"]
    sources = [layer[name] for name in layer["observation_sources"].split()]
    assert any(0 < source.get("expected_update_rate", 0) <= 1 for source in sources)
    assert costmap["plugins"][-1] == "inflation_layer"


def test_the_semantic_layer_blocks_at_once_all_that_is_not_water():
    source = parameters_in("nav2.yaml", "local_costmap")["semantic_layer"]["pansr"]
    names = {category.name for category in LARS_CLASSES} | {"void"}
    assert source["free"]["classes"] == ["water"]
    assert set(source["blocked"]["classes"]) == names - {"water"}
    assert source["blocked"]["dominant_priority"] and source["use_cost_selection"]


def test_humbles_collision_monitor_is_jazzys_in_its_own_words():
    jazzy = parameters_in("nav2.yaml", "collision_monitor")
    humble = parameters_in("nav2_humble.yaml", "collision_monitor")
    for name in jazzy["polygons"]:
        zone = jazzy[name]
        zone["points"] = np.ravel(json.loads(zone["points"])).tolist()
        zone["max_points"] = zone.pop("min_points") - 1
        assert zone["max_points"] == 0
        assert all(isinstance(number, float) for number in humble[name]["points"])
    topics = {"cmd_vel_in_topic": "cmd_vel", "cmd_vel_out_topic": "cmd_vel_checked"}
    assert humble == jazzy | topics | {"use_sim_time": False}


def test_the_lock_cuts_off_nav2_but_not_the_joystick():
    mux = parameters_in("twist_mux.yaml", "/**/twist_mux")
    lock = mux["locks"]["pansr"]
    navigation = mux["topics"]["navigation"]
    assert navigation["priority"] < lock["priority"] <= mux["topics"]["joystick"]["priority"]
    assert lock["timeout"] > 0
    monitor = parameters_in("nav2.yaml", "collision_monitor")
    assert navigation["topic"] == monitor["cmd_vel_out_topic"]


def test_ardupilots_file_turns_the_sensor_on_and_raises_the_rates():
    lines = (CONFIG / "ardupilot.param").read_text().splitlines()
    pairs = [line.split(",") for line in lines if line and not line.startswith("#")]
    values = {name: float(value) for name, value in pairs}
    assert len(values) == len(pairs) and all(len(name) <= 16 for name in values)
    assert values["PRX1_TYPE"] == 2
    for stream in ("EXTRA1", "RAW_SENS", "POSITION"):
        assert values[f"SR2_{stream}"] == values[f"MAV3_{stream}"] >= 10


@pytest.mark.parametrize("file", ["nav2.yaml", "nav2_humble.yaml", "pansr.rviz"])
def test_the_files_read_topics_that_the_node_has(file):
    text = yaml.safe_dump(yaml.safe_load((CONFIG / file).read_text()))
    read = set(re.findall(r"/pansr/[\w/]+", text))
    assert read and read <= {topic_name("", topic) for topic in TOPIC_TYPES}
