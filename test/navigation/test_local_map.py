"""What leaves the view is remembered, what has gone is forgotten, and nothing becomes free."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from voyages import Voyage, beam, quaternion

from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.map.occupancy import FREE, OCCUPIED, UNKNOWN, rolling_grid
from pansr_core.navigation.map.settings import MapSettings
from pansr_core.navigation.scans.free_water import BEAMS, Scan, beam_of
from pansr_core.navigation.scans.placement import Placement, moved_scan
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.scene import Body, Scene
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY

EMPTY = Scene()


def buoy_at(x, y):
    return Scene((Body(BUOY, buoy(0.7), (x, y)),))


class Trip:
    def __init__(self, sources=("imu", "odom"), **map_settings):
        self.voyage = Voyage((256, 144), sources, check_water_appearance=False, frozen_after_s=0)
        self.settings = MapSettings(**map_settings)
        self.map = LocalMap()

    def scan(self, scene, time_s, x=0.0, heading=0.0, odometry_error_m=0.0):
        view = self.voyage.look(scene, Boat(time_s, (x, 0), heading))
        self.seen = self.voyage.see(scene, Boat(time_s, (x + odometry_error_m, 0), heading), view)
        self.map = self.map.updated("", self.seen, time_s, self.settings)
        return self.map.limit(self.seen.scan, self.seen.ego)

    def cell(self, x, y):
        grid = rolling_grid(self.map, Placement.of(self.map.ego), self.settings)
        place = (complex(x, y) - grid.corner_m) / grid.resolution_m
        return grid.cells[int(place.imag), int(place.real)]


def nearest_end_m(scan, place):
    """How near to that place of the level frame a beam ends."""
    ended = np.isfinite(scan.ranges)
    ends = scan.ranges[ended] * np.exp(1j * scan.bearings[ended])
    return np.abs(ends - place).min(initial=np.inf)


@pytest.mark.parametrize("aside_m", [0.3, 2.5])
def test_a_buoy_ends_a_beam_all_the_way_under_the_bow_and_abeam(aside_m):
    trip = Trip()
    unseen = 0
    for step in range(40):
        x = 0.4 * step
        scan = trip.scan(buoy_at(12, aside_m), step / 5, x)
        place = complex(12 - x, aside_m)
        towards_m = scan.ranges[beam_of(np.angle(place)) % BEAMS]
        unseen += not trip.seen.obstacles
        assert towards_m < max(abs(place) + 0.2, 1.03), step
    assert unseen > 15 and nearest_end_m(scan, place) < 1.2


def test_one_missed_detection_opens_no_beam_but_a_buoy_that_has_gone_is_cleared():
    trip = Trip()
    assert beam(trip.scan(buoy_at(15, 0), 0), 0) < 15
    assert beam(trip.scan(EMPTY, 1), 0) < 15
    assert beam(trip.scan(buoy_at(15, 0), 1.1), 0) < 15
    ahead = [beam(trip.scan(EMPTY, 1.1 + step / 10), 0) for step in range(1, 5)]
    assert ahead[0] < 15 and ahead[1] < 15 and ahead[-1] == np.inf


@pytest.mark.parametrize(("start", "velocity"), [((22, -9), (0, 4)), ((34, 0), (-4, 0))])
def test_a_moving_boat_leaves_no_wall(start, velocity):
    heading = np.arctan2(velocity[1], velocity[0])
    scene = Scene((Body(BOAT, boat(4), start, heading, velocity),))
    trip = Trip()
    for step in range(24):
        trip.scan(scene, step / 5)
    here = complex(*scene.bodies[0].position_at(23 / 5))
    assert 0 < np.abs(trip.map.marks["place_m"] - here).max() < 8  # it has come 18 m


def test_a_boat_that_leaves_the_view_is_followed_on_its_course():
    scene = Scene((Body(BOAT, boat(4), (16, 2), np.pi / 2, (0, 3)),))
    trip = Trip()
    for step in range(36):
        scan = trip.scan(scene, step / 5)
    here = complex(*scene.bodies[0].position_at(7))
    assert not trip.seen.obstacles and np.degrees(np.angle(here)) > 50
    assert 0.6 * abs(here) < beam(scan, np.degrees(np.angle(here))) < abs(here)


@pytest.mark.parametrize(
    ("sources", "kept_s", "gone_s"), [(("imu", "odom"), 29, 31), (("imu",), 2.5, 3.5)]
)
def test_what_is_turned_away_from_is_kept_until_its_memory_runs_out(sources, kept_s, gone_s):
    trip = Trip(sources)
    scene = buoy_at(15, 0)
    for share in np.linspace(0, 1, 21):
        trip.scan(scene, 2 * share - 0.9, heading=np.pi / 4 * (1 - np.cos(np.pi * share)))
    for time_s in np.arange(1.2, kept_s - 0.05, 0.1):
        trip.voyage.sensors.imu.add(time_s, quaternion(rotation_of(0, 0, np.pi / 2)))
    kept = trip.scan(scene, kept_s, heading=np.pi / 2)
    assert 12 < beam(kept, -90) < 15 and np.isnan(beam(kept, -70))  # which was seen to be water
    assert np.isnan(beam(trip.scan(scene, gone_s, heading=np.pi / 2), -90))


@pytest.mark.parametrize("fault", ["gap", "jump"])
def test_a_buoy_under_the_bow_keeps_its_place_when_the_odometry_fails(fault):
    trip = Trip()
    for step in range(26):
        is_late = step >= 20
        has_gap = fault == "gap" and is_late and step < 24
        trip.voyage.sources = ("imu",) if has_gap else ("imu", "odom")
        error_m = 40 if fault == "jump" and is_late else 0
        scan = trip.scan(buoy_at(10, 2), step / 5, 0.4 * step, odometry_error_m=error_m)
    assert np.abs(trip.map.marks["place_m"] - 2j).max() < 1.5 and nearest_end_m(scan, 2j) < 1


def test_a_clock_that_goes_back_clears_the_map():
    trip = Trip()
    trip.scan(buoy_at(15, 0), 100)
    assert not np.isfinite(trip.scan(EMPTY, 99).ranges).any()


def test_unknown_water_is_neither_marked_nor_cleared():
    trip = Trip()
    trip.scan(buoy_at(20, 0), 0)
    count = len(trip.map.marks)
    scan = trip.seen.scan._replace(ranges=np.minimum(trip.seen.scan.ranges, 9))
    doubted = replace(trip.seen, scan=scan, is_doubt=np.isfinite(scan.ranges))
    for time_s in (1, 2, 3):
        trip.map = trip.map.updated("", doubted, time_s, trip.settings)
    assert len(trip.map.marks) == count > 0 and trip.cell(15, 5) == UNKNOWN


def test_the_grid_is_free_only_where_water_was_seen_and_does_not_grow():
    trip = Trip()
    for step in range(30):
        scan = trip.scan(buoy_at(120, 0), step / 5, 100)
    end_m = 100 + beam(scan, 0)
    assert (trip.cell(112, 0), trip.cell(130, 10), trip.cell(end_m, 0.05)) == (FREE, FREE, OCCUPIED)
    assert [trip.cell(*xy) for xy in [(102, 0), (130, 0), (90, 0), (110, 20)]] == [UNKNOWN] * 4
    assert len(trip.map.marks) < 20 and len(trip.map.views) < 8


@settings(max_examples=50)
@given(st.integers(0, 2**31))
def test_a_moved_scan_frees_nothing_and_follows_each_obstacle(seed):
    random = np.random.default_rng(seed)
    ranges = random.choice([np.nan, np.inf, 8, 20], BEAMS, p=[0.5, 0.48, 0.01, 0.01])
    scan = Scan(ranges.astype(np.float32), 1, 50)
    turned_beams = int(random.integers(-60, 60))
    placement = Placement(
        complex(*random.normal(0, 1, 2)), np.exp(2j * np.pi * turned_beams / BEAMS)
    )
    moved = moved_scan(scan, placement).ranges
    assert np.isposinf(np.roll(ranges, turned_beams)[np.isposinf(moved)]).all()
    ended = np.isfinite(ranges)
    places = placement.to_parent(ranges[ended] * np.exp(1j * scan.bearings[ended]))
    assert (moved[beam_of(np.angle(places)) % BEAMS] <= np.abs(places) + 1e-3).all()
