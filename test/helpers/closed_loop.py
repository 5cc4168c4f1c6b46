"""A boat that steers by the pipeline alone, through buoys and crossing boats, with faults.

python test/helpers/closed_loop.py [RUNS [MODEL [FIRST_SEED]]]
"""

import sys
from typing import NamedTuple

import numpy as np
from feeding import Feeder

from pansr_core import Predictor
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.picture_faults import PICTURE_FAULTS
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Scene, Weather
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY

FIRST_SEED = 200  # the steering and the map were developed on lower ones
SIZE = (384, 512)
STEP_S = 0.4
SPEED_MPS = 2.5
GIVING_WAY_S = 4  # after a crossing boat was last seen, as it may be just out of view
GOAL_M = 42
LONGEST_S = 36
OWN_RADIUS_M = 0.8
BUOY_RADIUS_M = 0.45
BOAT_HALF_LENGTH_M = 2.5
BOAT_HALF_WIDTH_M = 0.9
SENSOR_FAULTS = ("camera", "frozen", "attitude", "imu", "odometry gap", "odometry jump")


class Run(NamedTuple):
    faults: list[str]
    clearance_m: float  # the least between the hulls while under way; below zero is a collision
    resting_clearance_m: float  # the same while stopped
    travelled_m: float
    stopped_s: float


def scene_of(random):
    """The first buoy lies dead ahead, and one boat would be met on the straight course."""
    places = [(random.uniform(15, 19), random.uniform(-0.4, 0.4))]
    places += zip(random.uniform(20, 40, 4), random.uniform(-11, 11, 4), strict=True)
    colours = [(215, 45, 35), (30, 140, 70), (235, 200, 40)]
    bodies = [
        Body(BUOY, buoy(random.uniform(0.9, 1.3), colours[n % 3]), p) for n, p in enumerate(places)
    ]
    speed_mps = random.uniform(0.6, 1.1) * random.choice([-1, 1])
    x = random.uniform(28, 36)
    start = (x, -speed_mps * x / SPEED_MPS)
    bodies.append(Body(BOAT, boat(5), start, np.sign(speed_mps) * np.pi / 2, (0, speed_mps)))
    return Scene(tuple(bodies), weather=Weather(seed=int(random.integers(1000))))


def clearance_m(scene, place, time_s):
    gaps = []
    for body in scene.bodies:
        x, y = np.abs(place - body.position_at(time_s))
        if body.category == BUOY:
            gaps.append(np.hypot(x, y) - BUOY_RADIUS_M)
        else:
            gaps.append(np.hypot(max(x - BOAT_HALF_WIDTH_M, 0), max(y - BOAT_HALF_LENGTH_M, 0)))
    return min(gaps) - OWN_RADIUS_M


def is_crossing(obstacle, heading):
    """Near, and under way on a collision course or towards the course line. It is given way to."""
    aside_m = (complex(obstacle.position.x, obstacle.position.y) * np.exp(1j * heading)).imag
    is_under_way = abs(obstacle.velocity.y) > (0.35 if obstacle.width_m > 2 else 0.7)
    has_passed = abs(aside_m) > 5 and aside_m * obstacle.velocity.y > 0
    return is_under_way and obstacle.range_m < 14 and not has_passed


def command(scan, gives_way, heading):
    """Speed and turn rate: along the corridor that is free and nearest to the course."""
    ranges = np.array(scan.ranges)
    bearings = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    turns = np.radians(np.arange(-28, 29, 2))
    ended = np.isfinite(ranges)
    places = ranges[ended] * np.exp(1j * (bearings[ended] - turns[:, None]))

    def free_m(half_width_m):
        is_in_the_way = (np.abs(places.imag) < half_width_m) & (places.real > 0)
        return np.where(is_in_the_way, places.real, np.inf).min(1, initial=min(14, scan.range_max))

    turn = turns[np.argmax(free_m(2.5) - 4 * np.abs(heading + turns))]
    if free_m(1.5)[len(turns) // 2] < 5:
        # It turns on the spot, away from what is nearest.
        away = (
            -np.sign(np.angle(places[len(turns) // 2])[ranges[ended].argmin()])
            if ended.any()
            else 0
        )
        return 0, 0.2 * away
    return 0 if gives_way else SPEED_MPS, np.clip(turn / STEP_S, -0.35, 0.35)


def sail(predictor, seed, steers=True):
    random = np.random.default_rng(seed)
    scene = scene_of(random)
    faults = [str(random.choice(list(PICTURE_FAULTS))), str(random.choice(SENSOR_FAULTS))]
    starts_s = random.uniform(1, 10, 2)
    ends_s = starts_s + random.uniform(1, 5, 2)
    error_rad = np.radians(random.uniform(4, 9)) * random.choice([-1, 1])
    feeder = Feeder(predictor)
    state = Boat(0, rocking_rad=np.radians(3))
    speed_mps, wanted_mps, turn_rate, stopped_s = SPEED_MPS, SPEED_MPS, 0, 0
    clearances = {True: np.inf, False: np.inf}
    rgb = None
    gives_way_until_s = 0
    while state.time_s < LONGEST_S and state.position_m[0] < GOAL_M:
        before_s = state.time_s
        for _ in range(8):
            tick_s = STEP_S / 8
            change_mps = np.clip(wanted_mps - speed_mps, -2 * tick_s, tick_s)
            speed_mps += change_mps
            rate = state.turn_rate + np.clip(turn_rate - state.turn_rate, -tick_s, tick_s)
            course = np.exp(1j * (state.heading_rad + rate * tick_s))
            place = np.add(
                state.position_m, speed_mps * tick_s * np.array([course.real, course.imag])
            )
            force = course * complex(change_mps / tick_s, speed_mps * rate)
            state = Boat(
                state.time_s + tick_s, tuple(place), np.angle(course), state.rocking_rad, rate,
                (force.real, force.imag),
            )  # fmt: skip
            now = [
                f for f, a, b in zip(faults, starts_s, ends_s, strict=True) if a < state.time_s < b
            ]
            has_jumped = "odometry jump" in faults and state.time_s > starts_s[1]
            report(feeder, state, now, has_jumped, error_rad)
            is_under_way = bool(speed_mps > 0.05)
            gap_m = clearance_m(scene, place, state.time_s)
            clearances[is_under_way] = min(clearances[is_under_way], gap_m)
            stopped_s += 0 if is_under_way else tick_s
        if not steers:
            continue
        if "frozen" not in now or rgb is None:
            rgb = render(scene, state.camera(*SIZE[::-1]), state.time_s).rgb
        if "camera" not in now:
            spoil = PICTURE_FAULTS.get(now[0]) if now else None
            feeder.show(state.time_s, spoil(rgb, np.random.default_rng(seed)) if spoil else rgb)
        feeder.wait_until(state.time_s)
        scans = feeder.messages("scan", before_s + 1e-3)
        wanted_mps, turn_rate = 0, 0
        if scans and feeder.pipeline.health()[""].is_healthy:
            obstacles = feeder.messages("obstacles", before_s + 1e-3)[-1].obstacles
            if any(is_crossing(obstacle, state.heading_rad) for obstacle in obstacles):
                gives_way_until_s = state.time_s + GIVING_WAY_S
            gives_way = state.time_s < gives_way_until_s
            wanted_mps, turn_rate = command(scans[-1], gives_way, state.heading_rad)
        feeder.outputs.clear()
    return Run(faults, clearances[True], clearances[False], state.position_m[0], stopped_s)


class TiltedBoat(Boat):
    """As an IMU that has slipped in its mount tells it."""

    error_rad = 0.0

    @property
    def angles_rad(self):
        roll, pitch, heading = super().angles_rad
        return roll, pitch + self.error_rad, heading


def report(feeder, state, faults, has_jumped, error_rad):
    if has_jumped:
        state = state._replace(position_m=tuple(np.add(state.position_m, (25, -10))))
    if "attitude" in faults:
        state = TiltedBoat(*state)
        state.error_rad = error_rad
    silent = {"imu": "imu", "odometry gap": "odom"}
    names = {"imu", "odom"} - {silent.get(fault) for fault in faults}
    feeder.sense(state, SIZE, sorted(names))


def main(count=50, model="lite", first_seed=FIRST_SEED):
    predictor = Predictor.load(model)
    runs = []
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        runs.append(sail(predictor, seed))
        print(seed, runs[-1], flush=True)
    print(
        f"{sum(run.clearance_m < 0 for run in runs)} collisions under way, "
        f"{sum(run.resting_clearance_m < 0 for run in runs)} while stopped; "
        f"least clearance {min(run.clearance_m for run in runs):.2f} m; "
        f"{sum(run.travelled_m >= GOAL_M for run in runs)} of {len(runs)} reached the goal"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
