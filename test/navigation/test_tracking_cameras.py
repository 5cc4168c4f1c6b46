"""Several cameras that share one tracker."""

import pickle

import numpy as np
import pytest
from tracked_points import Eye, Log, Own, as_places, imu, observe, odometry

from pansr_core.navigation.geometry.ego_state import ON_BOARD
from pansr_core.navigation.tracking.tracker import Tracker

BOW = Eye("bow", 3, 0, 2, 900, 0.6, np.radians(0.4))
PORT = Eye("port", -2 + 1j, 0.9, 3.2, 450, 0.8, np.radians(-0.4))
BUOYS = np.array([22 + 6j, 30 + 14j, 40 + 10j, 150 + 60j, 25 - 8j, 5 + 20j])  # both see four


def arrivals(seconds, lag_s):
    """Each camera's frames, in the order in which they come."""
    frames = [(step / 10, step / 10, BOW) for step in range(10 * seconds)]
    frames += [(step / 7 + lag_s + 0.01, step / 7 + 0.01, PORT) for step in range(7 * seconds)]
    return [(time_s, eye) for _, time_s, eye in sorted(frames, key=lambda frame: frame[0])]


@pytest.mark.parametrize("lag_s", [0, 0.3, 1])
@pytest.mark.parametrize("source", [odometry, imu, lambda own: ON_BOARD])
def test_an_obstacle_that_two_cameras_see_is_one_track(source, lag_s):
    log = Log(Tracker(2))
    for time_s, eye in arrivals(4, lag_s):
        own = Own(time_s, time_s, 0.05 * np.sin(time_s), 1, np.radians(4))
        _, tracks = log.see(own, BUOYS, eye, source(own))
        if source is odometry and time_s > 3:
            assert np.nanmax(abs(as_places(tracks.velocities_mps))) < 0.5
    assert sorted(log.ids) == [[1], [2], [3], [4], [5], [6]]


@pytest.mark.parametrize("lag_s", [0, 0.8])
@pytest.mark.parametrize("port", [PORT, PORT._replace(yaw_rad=1.45)], ids=["overlap", "gap"])
@pytest.mark.parametrize("range_m", [20, 120])
def test_a_boat_keeps_its_id_from_one_view_into_the_next(range_m, port, lag_s):
    log = Log(Tracker(2))
    for time_s, eye in arrivals(6, lag_s):
        own = Own(time_s)
        place = range_m * np.exp(0.35j) * (1 + 0.15j * time_s)
        log.see(own, [place], BOW if eye is BOW else port, odometry(own), width_m=4)
    assert log.ids == [[1]]
    assert len(log.see(Own(6), [place], port, odometry(Own(6)), width_m=4)[0]) == 1


def test_a_jump_in_the_odometry_reaches_late_frames_later():
    log = Log(Tracker(2))
    for time_s, eye in arrivals(5, 0.8):
        own = Own(time_s, time_s, 0, 1)
        shift = 0 if time_s < 2.5 else 40j
        ego = odometry(own, shift=shift, epoch=int(time_s >= 2.5))
        seen, tracks = log.see(own, BUOYS, eye._replace(tilt_error_rad=0), ego)
        assert np.nanmax(abs(as_places(tracks.xy_m) - shift - BUOYS[seen])) < 0.3
    assert sorted(log.ids) == [[1], [2], [3], [4], [5], [6]]


def test_a_camera_without_geometry_is_merged_only_once_it_has_it():
    log = Log(Tracker(2))
    twin = BOW._replace(name="twin", focal_px=672, mount=0)
    for step in range(30):
        own = Own(step / 10)
        _, first = log.see(own, BUOYS[:2], BOW, odometry(own))
        _, second = log.see(own, BUOYS[:2], twin, odometry(own) if step >= 20 else None)
        _, third = log.see(own, BUOYS[:2], twin._replace(name="third"), None)
        assert first.ids.tolist() == [1, 2] and third.ids.tolist() == [5, 6]
        assert step >= 20 or second.ids.tolist() == [3, 4]
    assert second.ids.tolist() == [1, 2]


def test_two_obstacles_that_were_taken_for_one_part_again():
    log = Log(Tracker(2))
    for step in range(50):
        own = Own(step / 10)
        _, first = log.see(own, [25 + 9j], BOW, odometry(own))
        _, second = log.see(own, [25 + 9j + 2j * own.time_s], PORT, odometry(own))
        assert step > 0 or first.ids == second.ids
    assert first.ids != second.ids


def test_a_wrong_range_does_not_part_what_two_cameras_see_in_one_direction():
    tracker = Tracker(2)
    for time_s, eye in arrivals(4, 0):
        own = Own(time_s)
        _, (*first, positions, view, ego, name) = observe(own, BUOYS[:1], eye, odometry(own), True)
        if 1 < time_s < 2.5:
            positions = positions._replace(xy_m=2 * positions.xy_m)
        tracks = tracker.update(*first, positions, view, ego, name)
        assert tracks.ids.tolist() == [1]
    assert abs(as_places(tracks.xy_m[0]) - BUOYS[0]) < 0.3


def test_a_camera_on_another_clock_harms_no_other():
    log = Log(Tracker(2))
    for step in range(20):
        _, first = log.see(Own(100 + step / 10), BUOYS[:2], BOW, ON_BOARD)
        _, second = log.see(Own(137 + step / 10), BUOYS[:2], PORT, ON_BOARD)
        assert first.ids.tolist() == [1, 2] and second.ids.tolist() == [3, 4]


def test_a_clock_that_goes_back_resets_the_tracks_once():
    log = Log(Tracker(2))
    for start_s in (50, 3):
        for time_s, eye in arrivals(1, 0.2):
            own = Own(start_s + time_s)
            log.see(own, BUOYS[:1], eye, odometry(own))
    assert log.ids == [[1, 2]]


@pytest.mark.parametrize("seed", range(5))
def test_a_random_field_gives_each_buoy_one_id(seed):
    random = np.random.default_rng(seed)
    bearings = np.arange(-0.5, 1.6, 0.2) + random.uniform(-0.03, 0.03, 11)
    places = random.uniform(15, 80, 11) * np.exp(1j * bearings)
    log = Log(Tracker(2))
    for time_s, eye in arrivals(4, random.uniform(0, 1)):
        own = Own(time_s, 0.5 * time_s, 0.08 * time_s, 0.5, np.radians(5))
        eye = eye._replace(tilt_error_rad=eye.tilt_error_rad + random.normal(0, 0.005))
        log.see(own, places, eye, imu(own) if 2 < time_s < 2.5 else odometry(own))
    assert all(len(ids) == 1 for ids in log.ids)
    assert len({ids[0] for ids in log.ids}) == len(log.ids)


def test_the_tracker_does_not_grow_with_the_trip():
    log = Log(Tracker(1))
    sizes = []
    for step in range(200):
        own = Own(step / 2, 4 * step, 0, 8)
        places = 20 * np.arange(step // 5, step // 5 + 4) + 8j
        for eye in (BOW, PORT):
            log.see(own, places, eye, odometry(own, epoch=step // 5))
        sizes.append(len(pickle.dumps(log.tracker)))
    assert max(sizes[100:]) <= 1.05 * max(sizes[:100])
