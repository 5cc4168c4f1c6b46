"""Ranges, free water and tracks with exact labels, on a boat that rolls and pitches by 8°."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from voyages import ROCKING, Voyage, beam, bodies_of, corners_of, from_camera

from pansr_core.navigation.checks.clock import check_clock
from pansr_core.navigation.faults import BlindError
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.scene import Body, Scene, Shore
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY

FULL_HD = (1920, 1080)
PLACES = [(11, 0.3), (14, -0.42), (22, 0.1), (30, -0.2), (37, 0.42), (44, 0.2), (50, -0.05)]
BUOYS = Scene(
    tuple(Body(BUOY, buoy(0.8, kind="can"), (r * np.cos(b), r * np.sin(b))) for r, b in PLACES)
)


@pytest.fixture(scope="module")
def views():
    boats = [Boat(time_s, rocking_rad=ROCKING) for time_s in (0.9, 1.4, 2.8, 4.3, 6.4)]
    return [(own, Voyage(FULL_HD).look(BUOYS, own)) for own in boats]


def nearest_points(own, scene):
    waterlines = [corners_of(body, own.time_s) for body in scene.bodies]
    return np.array(
        [np.linalg.norm(from_camera(own, c[c[:, 2] < 1e-9]), axis=1).min() for c in waterlines]
    )


@pytest.mark.parametrize("sources", [["imu"], ["odom"], []])
def test_range_and_bearing(views, sources):
    voyage = Voyage(FULL_HD, sources)
    worst = np.zeros(2)
    for own, view in views:
        result = voyage.see(BUOYS, own, view)
        assert (
            result.geometry.view.source == [*sources, "horizon"][0] and len(result.obstacles) == 7
        )
        centres = from_camera(own, [body.position_m for body in BUOYS.bodies])
        range_errors = result.positions.ranges_m / nearest_points(own, BUOYS) - 1
        bearing_errors = np.degrees(result.bearings_rad - np.arctan2(centres[:, 1], centres[:, 0]))
        worst = np.maximum(worst, np.abs([range_errors, bearing_errors]).max(1))
        assert not result.is_upper_bound.any()
    print(f"worst range error {worst[0]:.2%}, bearing error {worst[1]:.3f} deg")
    assert worst[0] <= 0.03 and worst[1] <= 0.2


def test_the_covariance_is_honest(views):
    random = np.random.default_rng(0)
    inside = []
    voyage = Voyage(FULL_HD, ["imu"])
    for own, view in views * 60:
        error = np.radians(random.normal(0, 0.5, 2))
        positions = voyage.see(BUOYS, own, view, error).positions
        misses = from_camera(own, [body.position_m for body in BUOYS.bodies]) - positions.xy_m
        for miss, covariance in zip(misses, positions.covariances, strict=True):
            if np.isfinite(miss).all():
                inside.append(miss @ np.linalg.solve(covariance, miss) < 5.991)
    print(f"{np.mean(inside):.1%} of {len(inside)} truths are inside the 95 % ellipse")
    assert 0.90 <= np.mean(inside) <= 0.99


def test_a_shoreline_is_no_horizon():
    coast = Scene(BUOYS.bodies, (Shore((70, 300), (70, -300), 5, roughness=0),))
    result = Voyage(sources=[]).see(coast, Boat(1))
    assert result.geometry.view.source == "fixed" and result.scan.range_max == 14


def test_no_beam_calls_an_obstacles_place_free():
    random = np.random.default_rng(1)
    checked = 0
    for _ in range(20):
        bodies = tuple(
            Body(BOAT, boat(random.uniform(4, 12)), place, random.uniform(0, 6.3))
            if random.random() < 0.5
            else Body(BUOY, buoy(random.uniform(0.4, 1.5), kind="ball"), place)
            for place in map(tuple, random.uniform((9, -20), (50, 20), (5, 2)))
        )
        scene = Scene(bodies, (Shore((45, 60), (random.uniform(20, 60), 12), 2, roughness=0),))
        own = Boat(random.uniform(0, 60), rocking_rad=ROCKING)
        scan = Voyage().see(scene, own).scan
        outlines = [(c := corners_of(body, 0)[:, :2])[ConvexHull(c).vertices] for body in bodies]
        outlines.append(np.array([scene.shores[0].start_m, scene.shores[0].end_m]))
        edges = [np.linspace(o, np.roll(o, 1, 0), 30).reshape(-1, 2) for o in outlines]
        for x, y in from_camera(own, np.vstack(edges)):
            free_m = min(beam(scan, np.degrees(np.arctan2(y, x))), scan.range_max)
            checked += np.hypot(x, y) < scan.range_max and not np.isnan(free_m)
            assert not free_m > np.hypot(x, y)
    assert checked > 5000


def sail(scene, seconds, speed_mps=0.0, turn=0.0, hz=10, hidden=lambda _: False, **options):
    voyage = Voyage(**options)
    for time_s in np.arange(int(seconds * hz) + 1) / hz:
        own = Boat(time_s, (speed_mps * time_s, 0), turn * np.sin(time_s), ROCKING)
        yield own, voyage.see(Scene() if hidden(time_s) else scene, own)


def identities(results):
    seen = {}
    for _, result in results:
        for body, track in zip(bodies_of(result), result.tracks.ids, strict=True):
            seen.setdefault(body, set()).add(int(track))
    return sorted(map(sorted, seen.values()))


CROSSING = Scene((
    Body(BOAT, boat(7, decks=2), (28, 9), -np.pi / 2, (0, -3)),
    Body(BOAT, boat(6), (40, -11), np.pi / 2, (0, 3.5)),
))  # fmt: skip


@pytest.mark.parametrize("sources", [["imu", "odom"], ["imu"], []])
def test_two_boats_crossing_keep_their_identities(sources):
    assert identities(sail(CROSSING, 6, turn=0.12, size=(480, 270), sources=sources)) == [[1], [2]]


def test_identities_survive_a_second_unseen_but_not_longer_than_the_memory():
    options = {
        "scene": CROSSING,
        "seconds": 2.4,
        "size": (480, 270),
        "hidden": lambda t: 1 < t < 2.05,
    }
    assert identities(sail(**options)) == [[1], [2]]
    assert identities(sail(**options, track_memory_s=0.5)) == [[1, 3], [2, 4]]


def test_buoys_of_four_pixels_keep_their_identities():
    tiny = Scene(tuple(Body(BUOY, buoy(0.33, kind="can"), (46, y)) for y in (3, 5)))
    results = list(sail(tiny, 4, speed_mps=1, turn=0.2, size=(480, 270)))
    boxes = np.array([obstacle.box_xyxy for _, result in results for obstacle in result.obstacles])
    assert np.median(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)) <= 6
    assert identities(results) == [[1], [2]]


@pytest.mark.parametrize("sources", [["imu", "odom"], ["imu"]])
@pytest.mark.parametrize(("start", "velocity"), [((52, 1), (-3, 0)), ((34, 17), (0, -1.5))])
def test_closest_approach_after_three_seconds(start, velocity, sources):
    other = Body(BOAT, boat(4), start, np.arctan2(*velocity[::-1]), velocity)
    results = list(sail(Scene((other,)), 3, speed_mps=2, hz=5, sources=sources))
    assert results[0][1].tracks.ids.tolist() == [1]  # published at once
    assert np.isnan(results[0][1].tracks.velocities_mps).all()
    own, result = results[-1]
    offset = other.position_at(3) - own.position_m
    closing = np.subtract(velocity, (2, 0))
    time_s = -offset @ closing / (closing @ closing)
    print(f"closest approach in {result.tracks.closest_times_s[0]:.2f} s; truly {time_s:.2f} s")
    assert result.tracks.closest_times_s[0] == pytest.approx(time_s, rel=0.15)
    assert result.tracks.closest_distances_m[0] == pytest.approx(
        np.hypot(*offset + closing * time_s), abs=2.5
    )
    assert result.ego.frame == ("odom" if "odom" in sources else "")
    expected = velocity if "odom" in sources else closing
    np.testing.assert_allclose(result.tracks.velocities_mps[0], expected, atol=0.5)


def test_time_going_backwards_resets_the_tracks():
    voyage = Voyage((480, 270))
    scene = Scene(BUOYS.bodies[2:3])
    ids = [voyage.see(scene, Boat(time_s)).tracks.ids[0] for time_s in (9, 9.1, 2, 2.1)]
    assert ids == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("stamp_s", "waited_s", "named"),
    [
        (0, 0, "stamp is zero"),
        (137, 0, "37.0 s in the future"),
        (82, 0.1, "17.9 s after"),
        (98, 1.9, "stale result"),
    ],
)
def test_clock_faults_are_named(stamp_s, waited_s, named):
    check_clock(99.5, 100, 0.1, max_age_s=1)
    with pytest.raises(BlindError, match=named):
        check_clock(stamp_s, 100, waited_s, max_age_s=1)
