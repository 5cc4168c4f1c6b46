"""Two seeded runs; test/helpers/closed_loop.py does fifty."""

import pytest
from closed_loop import sail


@pytest.mark.parametrize("seed", [0, 1])
def test_the_boat_avoids_or_stops_where_a_straight_course_collides(lite, seed):
    assert sail(lite, seed, steers=False).clearance_m < 0
    run = sail(lite, seed)
    assert run.clearance_m > 0 and run.travelled_m > 10
