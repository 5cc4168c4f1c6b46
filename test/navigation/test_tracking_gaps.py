"""Tracks through gaps and jumps in the own pose, and changes in where ranges come from."""

import numpy as np
import pytest
from tracked_points import Eye, Log, Own, as_places, imu, observe, odometry
from voyages import ROCKING, Voyage

from pansr_core.navigation.geometry.ego_state import ON_BOARD
from pansr_core.navigation.tracking.tracker import Tracker
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.scene import Body, Scene
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY

STARTS = np.array([30 + 3j, 31 + 5j, 24 - 4j, 38 - 8j, 90 + 20j])  # the last is out of range
VELOCITIES = np.array([0, 0, 0, 1j, 0])
ONE_EACH = [[1], [2], [3], [4], [5]]
EYE = Eye(mount=1.5 + 0.5j)


def cruise(seconds):
    for time_s in np.arange(10 * seconds + 1) / 10:
        place = 1.5 * time_s + 0.3j * np.sin(time_s)
        velocity = 1.5 + 0.3j * np.cos(time_s)
        own = Own(time_s, place, 0.2 * np.sin(time_s), velocity, ROCKING)
        yield own, STARTS + VELOCITIES * time_s


SOURCES = {
    "odometry": odometry,
    "imu": imu,
    "horizon": lambda own: ON_BOARD,
    "nothing": lambda own: None,
    "jumped": lambda own: odometry(own, turn_rad=1, shift=50j, epoch=1),
    "nudged": lambda own: odometry(own, turn_rad=0.05, shift=1j, epoch=1),
    "jumped unannounced": lambda own: odometry(own, turn_rad=-2, shift=300),
    "another frame": lambda own: odometry(own, "map", 2.5, 5e5 + 7e6j),
}


@pytest.mark.parametrize(
    ("before", "during", "after", "gap_s"),
    [
        ("odometry", "imu", "odometry", 0.5),
        ("odometry", "imu", "odometry", 3),
        ("odometry", "horizon", "odometry", 0.5),
        ("odometry", "horizon", "odometry", 3),
        ("odometry", "nothing", "odometry", 0.5),
        ("odometry", "nothing", "odometry", 3),
        ("imu", "nothing", "imu", 0.5),
        ("imu", "horizon", "imu", 0.5),
        ("nothing", "imu", "odometry", 1),
        ("odometry", "imu", "jumped", 0.5),
        ("odometry", "nothing", "jumped", 0.5),
        ("odometry", "imu", "jumped", 0),
        ("odometry", "imu", "nudged", 0),
        ("odometry", "imu", "jumped unannounced", 0),
        ("odometry", "imu", "another frame", 0),
    ],
)
def test_ids_and_places_survive_a_change_in_the_own_pose(before, during, after, gap_s):
    log = Log(Tracker(2))
    for own, places in cruise(4.5 + gap_s):
        source = before if own.time_s < 3 else during if own.time_s < 3 + gap_s else after
        ego = SOURCES[source](own)
        _, tracks = log.see(own, places, EYE, ego)
        if ego is None:
            assert np.isnan(tracks.xy_m).all() and np.isnan(tracks.velocities_mps).all()
        elif own.time_s >= 3 and ego.heading_rad is not None:
            _, (_, _, _, positions, _, camera, _) = observe(own, places, EYE, ego)
            expected = as_places(positions.xy_m)
            velocities = (VELOCITIES - own.velocity) / np.exp(1j * own.heading_rad)
            if ego.frame:
                expected = as_places(camera.position_m + positions.xy_m @ camera.rotation.T)
                velocities = VELOCITIES * np.exp(1j * (ego.heading_rad - own.heading_rad))
            assert abs(as_places(tracks.xy_m) - expected)[:4].max() < 1
            misses = abs(as_places(tracks.velocities_mps) - velocities)[:4]
            assert not (misses > (1 if before == "odometry" and gap_s < 1 else 1.6)).any()
    assert log.ids == ONE_EACH
    assert misses.max() < 0.7


def test_velocities_and_closest_approaches_go_on_through_a_short_gap():
    log = Log(Tracker(2))
    for own, places in cruise(4):
        ego = imu(own) if 2.5 <= own.time_s < 3 else odometry(own)
        if 3 <= own.time_s < 3.5:
            ego = ego._replace(velocity_mps=np.full(2, np.nan))
        _, tracks = log.see(own, places, EYE, ego)
        assert own.time_s < 0.5 or np.isfinite(tracks.closest_times_s[:4]).all()


@pytest.mark.parametrize(
    ("sources", "during"), [(["imu", "odom"], ["imu"]), (["imu", "odom"], []), (["odom"], [])]
)
def test_a_buoy_keeps_its_id_across_half_a_second_without_odometry(sources, during):
    voyage = Voyage((320, 180))
    scene = Scene((Body(BUOY, buoy(0.8, kind="can"), (20, 3)),))
    ids = set()
    frames = set()
    for time_s in np.arange(10, 28) / 10:
        voyage.sources = during if 1.75 < time_s < 2.35 else sources
        result = voyage.see(scene, Boat(time_s, (2 * time_s, 0), 0.1 * time_s, ROCKING))
        ids.update(result.tracks.ids)
        frames.add(result.ego.frame)
    assert ids == {1} and frames == {"odom", ""}
    np.testing.assert_allclose(result.tracks.xy_m[0], (20, 3), atol=1.2)


@pytest.mark.parametrize("tilt_error_deg", [-0.8, 0.8])
@pytest.mark.parametrize(
    "has_lidar",
    [lambda step: step >= 30, lambda step: step < 30, lambda step: step % 7 < 2],
    ids=["starts", "stops", "flickers"],
)
def test_a_change_of_range_source_is_not_motion(has_lidar, tilt_error_deg):
    log = Log(Tracker(2))
    eye = Eye(tilt_error_rad=np.radians(tilt_error_deg))  # puts them 3 to 8 m wrong
    places = np.array([25 + 2j, 30 - 6j])
    for step in range(80):
        own = Own(step / 10)
        _, tracks = log.see(own, places, eye, odometry(own), lidar=has_lidar(step))
        if step >= 30:
            assert abs(as_places(tracks.velocities_mps)).max() < 0.3
            error_m = abs(as_places(tracks.xy_m) - places).max()
            assert error_m < (0.2 if has_lidar(step) else 1.5)
    assert log.ids == [[1], [2]]


def test_a_lidar_gives_a_velocity_beyond_the_cameras_range_until_it_stops():
    log = Log(Tracker(2))
    for step in range(60):
        own = Own(step / 10)
        place = 90 + (-2 + 1j) * own.time_s
        _, tracks = log.see(own, [place], Eye(), odometry(own), lidar=step < 30 and step % 3 == 0)
        if 15 <= step < 40:
            assert abs(as_places(tracks.velocities_mps[0]) - (-2 + 1j)) < 0.2
            assert abs(as_places(tracks.xy_m[0]) - place) < 0.3
    assert log.ids == [[1]] and np.isnan(tracks.xy_m).all()


@pytest.mark.parametrize("wrong_steps", [[20], [0], range(0, 20)])
def test_a_range_from_the_background_changes_neither_id_nor_velocity(wrong_steps):
    tracker = Tracker(2)
    for step in range(40):
        own = Own(step / 10)
        _, (*first, positions, view, ego, name) = observe(own, [20], Eye(), odometry(own), True)
        if step in wrong_steps:
            positions = positions._replace(ranges_m=np.array([35.0]), xy_m=np.array([[35.0, 0]]))
        tracks = tracker.update(*first, positions, view, ego, name)
        assert tracks.ids.tolist() == [1]
        assert not abs(as_places(tracks.velocities_mps[0])) > 0.1
    np.testing.assert_allclose(tracks.xy_m[0], (20, 0), atol=0.1)


def test_an_attitude_that_is_doubted_for_a_while_keeps_ids():
    tracker = Tracker(2)
    for step in range(60):
        own = Own(step / 10)
        is_doubted = 20 <= step < 45
        eye = Eye(tilt_error_rad=np.radians(4) if is_doubted else 0)
        _, (*first, view, ego, name) = observe(own, STARTS, eye, odometry(own))
        if is_doubted:
            view = type(view)(**vars(view) | {"error_rad": np.radians(2)})
        assert tracker.update(*first, view, ego, name).ids.tolist() == [1, 2, 3, 4, 5]


def test_a_slow_camera_is_tracked_even_without_memory():
    log = Log(Tracker(0))
    for time_s in range(0, 12, 3):
        own = Own(time_s, 0.5 * time_s, 0, 0.5)
        _, tracks = log.see(own, [25 + 5j], Eye(), odometry(own))
    assert log.ids == [[1]] and abs(as_places(tracks.velocities_mps[0])) < 0.2
