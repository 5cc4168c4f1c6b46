"""Made-up results for a replay's statistics, which are far quicker than the model's."""

import json
import re
from typing import NamedTuple

import numpy as np
from feeding import parameters_of

from pansr_core.messages.camera_stream import Stamp
from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.geometry.ego_state import ON_BOARD, EgoState
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.map.marks import MARK
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.ranging.measurements import Positions
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.tracking.tracker import Tracks
from pansr_core.pipeline.frames import Frame, Perception
from pansr_core.replay.recorder import video_names
from pansr_core.replay.statistics import ReplayStatistics
from pansr_core.report import results, trip_page
from pansr_core.structures.classes import Category
from pansr_core.structures.segmentation import Obstacle

NOISE = np.random.default_rng(0).integers(0, 256, (180, 240, 3), np.uint8)  # the largest JPEGs
_SCAN = Scan(np.full(8, np.inf), 1, 50)
_NO_MAP = LocalMap()


class Seen(NamedTuple):
    track_id: int
    range_m: float
    colour: str = ""
    source: str = "camera"
    box_xyxy: tuple = (70, 50, 170, 125)


def ego_at(x_m, y_m=0, heading_rad=0, frame="odom", epoch=0):
    return EgoState(frame, heading_rad, np.array([x_m, y_m], float), np.zeros(2), epoch)


def map_of(ego, places_m):
    """`places_m` are complex, in the boat's level frame."""
    marks = np.zeros(len(places_m), MARK)
    marks["place_m"] = places_m
    return LocalMap(ego, marks=marks)


class SyntheticTrip:
    def __init__(self, cameras=("",), class_name="buoy"):
        self.parameters = parameters_of(cameras=list(cameras))
        self.statistics = ReplayStatistics(cameras, 0.5)
        self._category = Category(id=14, name=class_name, is_thing=True)

    def frame(
        self, time_s, seen=(), camera="", ego=ON_BOARD, fault="", rgb=NOISE, local_map=_NO_MAP
    ):
        """Each obstacle lies to port of the boat."""
        ranges_m = np.array([one.range_m for one in seen], float)
        zeros = np.zeros(len(seen))
        ids = np.array([one.track_id for one in seen], int)
        navigation = Navigation(
            obstacles=tuple(Obstacle(1, self._category, 1, o.box_xyxy, 99, (0, 0)) for o in seen),
            bearings_rad=zeros + np.pi / 2,
            positions=Positions(ranges_m, None, None, None),
            is_upper_bound=zeros > 0,
            range_sources=tuple(one.source for one in seen),
            colours=tuple(one.colour for one in seen),
            colour_confidences=zeros,
            tracks=Tracks(ids, ego.position_m + ranges_m[:, None] * (0, 1), *[None] * 4),
            ego=ego,
            geometry=None,
            scan=None if fault else _SCAN,
            fault=BlindError(fault) if fault else None,
        )
        frame = Frame(camera, rgb, Stamp(0, ""), time_s, time_s, self.parameters)
        self.statistics.add(Perception(frame, None, navigation, local_map), 0.05)
        self.health(time_s, fault, camera, is_tick=False)

    def health(self, time_s, cause="", camera="", is_tick=True):
        causes = [cause] if cause else []
        self.statistics.blindness.add_health(time_s, causes, [camera], is_tick)

    def story(self):
        return self.statistics.trip(video_names(self.parameters.cameras))

    def write(self, out, name="trip"):
        """Gives the page. `name` is that of the bag, of the model and of the topic."""
        summary = {
            "input": name,
            "model": name,
            "topics": {"image": name},
            "cameras": {camera: {"image": name} for camera in self.parameters.cameras},
            "parameters": self.parameters.values | {"base_frame": name},
            **self.statistics.summary(),
        }
        variables = trip_page.trip_variables(self.story())
        results.write_results(out, summary, None, [], trip_page.TEMPLATE, **variables)
        return (out / "report.html").read_text(encoding="utf-8")


def charts_of(page):
    return json.loads(re.search('id="charts">(.*?)</script>', page)[1])


def two_hours():
    """At 10 Hz, with 7,200 tracks and 2,400 spells. Track 4001 comes closest, at 4000.5 s."""
    random = np.random.default_rng(0)
    trip = SyntheticTrip()
    for number in range(72_000):
        time_s = number / 10
        ego = ego_at(2 * time_s, 900 * np.sin(time_s / 500))
        track_id = number // 10 + 1
        range_m = 1.5 if number == 40_005 else random.uniform(5, 80)
        seen = [Seen(track_id, range_m, "red")] if number % 5 == 0 else []
        fault = f"the picture is black, at {number}" if number % 30 == 7 else ""
        local_map = _NO_MAP
        if number % 5 == 0:
            local_map = map_of(ego, random.uniform(0, 40, 20) + 90j)
        trip.frame(time_s, seen, ego=ego, fault=fault, local_map=local_map)
    return trip
