from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pansr_core.calibration.alignment import align
from pansr_core.calibration.boat import choose_span
from pansr_core.calibration.estimate import Estimate, UndeterminedError
from pansr_core.calibration.findings import Finding, judged
from pansr_core.calibration.mask_polygon import polygon_of
from pansr_core.calibration.parameter_text import parameter_text
from pansr_core.navigation.geometry.field_of_view import OwnBoat
from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.pipeline.parameter_file import flattened

TIMES_S = np.arange(0, 30, 0.1)


def rocking(times_s, rates=(1.7, 1.1, 0.4)):
    return 0.03 * np.sin(times_s[:, None] * rates)


def test_the_stated_uncertainty_holds_under_drifting_noise():
    random = np.random.default_rng(0)
    hits = []
    for _ in range(20):
        offset_s = random.uniform(-1, 1)
        yaw_rad = random.uniform(-3, 3)
        noise = cv2.GaussianBlur(random.normal(0, 0.008, (len(TIMES_S), 3)), (1, 15), 0)
        seen = rocking(TIMES_S + offset_s) @ rotation_of(0, 0, yaw_rad) + noise
        found = align(seen, lambda shift_s: rocking(TIMES_S + shift_s), 0, "")
        hits += [found.offset_s.admits(offset_s), found.yaw_rad.admits(yaw_rad)]
        assert found.offset_s.uncertainty < 0.06
    assert np.mean(hits) >= 0.9


def test_rocking_that_repeats_exactly_gives_no_offset():
    def swell(shift_s):
        return rocking(TIMES_S + shift_s, (5, 0, 0))

    with pytest.raises(UndeterminedError, match="several offsets"):
        align(swell(0.1), swell, 0, "")


def test_turns_alone_give_no_yaw():
    def weaving(shift_s):
        return rocking(TIMES_S + shift_s, (0, 0, 0.9))

    found = align(weaving(0.1), weaving, 0, "")
    assert found.offset_s.value == pytest.approx(0.1, abs=0.002)
    assert found.yaw_rad.uncertainty > np.pi


@pytest.mark.parametrize(
    ("value", "uncertainty", "verdict"),
    [
        (2.1, 0.2, "confirmed"),
        (2.5, 0.2, "written"),
        (2.5, 0.6, "not determined"),
        (4, 0.6, "written"),
    ],
)
def test_a_given_value_yields_only_to_evidence(value, uncertainty, verdict):
    estimate = Estimate(value, uncertainty, "")
    finding = judged(Finding("height", " m", 2), estimate, 0.3, "pass a buoy", keeps_given=True)
    assert finding.verdict == verdict
    assert finding.value == (value if verdict == "written" else 2)


def test_a_catamarans_bows_are_one_polygon_with_open_water_between():
    mask = np.zeros((225, 400), np.uint8)
    for left in (20, 280):
        cv2.fillPoly(mask, [np.array([[left, 224], [left + 50, 150], [left + 100, 224]])], 1)
    drawn = OwnBoat(NavigationSettings(own_boat_polygon=polygon_of(mask > 0))).mask((1080, 1920))
    assert not drawn[:, 600:1320].any()
    assert drawn.mean() == pytest.approx(mask.mean(), rel=0.05)
    mask[200:215, 60:80] = 0
    assert polygon_of(mask > 0) is None


@given(st.text(), st.floats(allow_nan=False))
def test_text_and_numbers_come_back_from_the_file(text, number):
    values = {"model": text, "cameras": ["no", "y"], "no.time_offset_s": number}
    comment = f"/camera\n{text}"
    written = yaml.safe_load(parameter_text(values, [comment]))
    assert flattened(written["/**/pansr"]["ros__parameters"]) == values


def test_only_two_minutes_of_a_long_bag_are_read():
    hour = SimpleNamespace(start_ns=0, end_ns=3600 * 10**9)
    span, (note,) = choose_span(hour, 600, None)
    assert span[:2] == (600, 720) and "--start" in note
    assert choose_span(hour, 3590, 4000) == ((3590, 3600, None), [])
