"""What a replay keeps for its report, from made-up results."""

import base64
import hashlib
import html
import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_trips import NOISE, Seen, SyntheticTrip, charts_of, ego_at, map_of, two_hours

from pansr_core.replay import encounters
from pansr_core.replay.gallery import Gallery
from pansr_core.report import trip as limits
from pansr_core.report.page import clock_text


def grey(level):
    return np.full_like(NOISE, level)


def level_of(jpeg):
    return np.median(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))


def test_tracks_come_closest_first_with_their_closest_moment():
    trip = SyntheticTrip(["bow", "port"])
    trip.frame(0, [Seen(1, 30, "unknown"), Seen(2, np.nan, source="")], "bow")
    trip.frame(1, [Seen(1, 9, "red", "lidar"), Seen(3, 4, box_xyxy=(239, 179, 240, 180))], "port")
    trip.frame(2, [Seen(1, 12, "unknown"), Seen(2, np.nan, source="")], "bow")
    nearest, buoy, unranged = trip.story().encounters
    assert (nearest.track_id, buoy.track_id, unranged.track_id) == (3, 1, 2)
    assert buoy.closest[:5] == (1, "port", 9, False, "lidar")
    assert (buoy.colour, buoy.first_s, buoy.last_s, buoy.frames) == ("red", 0, 2, 3)
    assert nearest.jpeg and buoy.jpeg and unranged.jpeg


def test_one_camera_does_not_fill_anothers_gap(tmp_path):
    trip = SyntheticTrip(["bow", "port", "aft"])
    for time_s in range(10):
        trip.frame(time_s, camera="bow")
        if time_s in (1, 2, 3, 8, 9):
            trip.frame(time_s + 0.5, camera="port", fault="fog")
    summary = trip.statistics.summary()
    gaps_s = {name: own["longest_gap_s"] for name, own in summary["camera_figures"].items()}
    assert gaps_s == {"bow": 1, "port": 5, "aft": None}
    assert (summary["longest_gap_s"], summary["duration_s"]) == (5, 9.5)
    assert summary["notes"] == ["5 frame(s): port: no scan: fog"]
    page = trip.write(tmp_path)
    assert "overlay_port.mp4" in page and "overlay_aft.mp4" not in page
    port = charts_of(page)["timeline"]["cameras"][1]
    assert [time_s for time_s, _ in port["lines"]["scan"]] == [1.5, 2.5, 3.5, None, 8.5, 9.5]


def test_each_spell_has_the_frame_that_explains_it():
    trip = SyntheticTrip()
    trip.frame(0, rgb=grey(10))
    trip.frame(0.05, fault="glare", rgb=grey(250))
    trip.frame(0.1, rgb=grey(100))
    trip.health(1.2, "silence for 1.1 s")
    trip.health(1.4, "silence for 1.3 s")
    trip.frame(1.5, rgb=grey(10))
    trip.health(1.6)
    trip.health(2.6, "too old")
    trip.frame(2.7, fault="fog", rgb=grey(200))
    trip.frame(2.8, fault="fog", rgb=grey(10))
    spells = trip.story().spells
    assert [(s.start_s, s.end_s, s.causes, s.picture_s, level_of(s.jpeg)) for s in spells] == [
        (0.05, 0.1, ["glare"], 0.05, 250),
        (1.2, 1.6, ["silence for 1.1 s"], 0.1, 100),
        (2.6, 2.8, ["too old", "fog"], 2.7, 200),
    ]


def test_the_route_is_in_one_frame_and_breaks_where_the_odometry_jumps():
    trip = SyntheticTrip()
    trip.frame(0, [Seen(1, 5)])
    north = ego_at(100, 20, np.pi / 2)
    trip.frame(1, [Seen(2, 6)], ego=north, local_map=map_of(north, [10.1 + 0.1j]))
    trip.frame(2, ego=ego_at(7, frame="other"), local_map=map_of(ego_at(7, frame="other"), [1]))
    trip.frame(3, ego=ego_at(500, epoch=1))
    story = trip.story()
    np.testing.assert_equal(story.route.own_path, [[1, 100, 20], [np.nan] * 3, [3, 500, 0]])
    assert story.route.occupied_xy_m.tolist() == [[99.75, 30.25]]
    assert [track.path.tolist() for track in story.encounters] == [[], [[1, 100, 26]]]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 1000)), max_size=80))
def test_the_gallery_ends_with_the_first_ranked_whatever_their_order(offers):
    gallery = Gallery(4)
    ranks = {}
    for key, value in offers:
        ranks[key] = min((value, key), ranks.get(key, (value, key)))
        gallery.offer(key, ranks[key], lambda key=key: bytes([key]), retake=False)
    assert gallery.pictures() == {key: bytes([key]) for key in sorted(ranks, key=ranks.get)[:4]}


def test_countless_spells_are_joined_on_the_timeline(tmp_path):
    trip = SyntheticTrip()
    for start_s in (*range(3000), 9000):
        trip.health(start_s, "fog")
        trip.health(start_s + 0.2)
    assert charts_of(trip.write(tmp_path))["timeline"]["blind"] == [[0, 2999.2], [9000, 9000.2]]


def test_a_trip_without_frames_has_a_page(tmp_path):
    assert "no frame was processed" in SyntheticTrip().write(tmp_path)


def test_only_the_pages_own_scripts_may_run(tmp_path):
    hostile = "</script><script>alert(1)</script>\udcff"
    trip = SyntheticTrip(class_name=hostile[:-1])
    trip.frame(0, [Seen(1, 5)], ego=ego_at(0, frame=hostile), fault=hostile)
    page = trip.write(tmp_path, hostile)
    scripts = re.findall("<script>(.*?)</script>", page, re.DOTALL)
    digests = [base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts]
    allowed = html.unescape(re.search('script-src ([^"]*)', page)[1]).split()
    assert allowed == [f"'sha256-{digest}'" for digest in digests] and len(scripts) == 5
    assert "default-src 'none'" in page and "<script>alert" not in page


def test_two_hours_give_a_small_page_that_keeps_the_worst(tmp_path, monkeypatch):
    taken = []
    close_up = encounters._close_up
    monkeypatch.setattr(encounters, "_close_up", lambda *a: taken.append(1) or close_up(*a))
    trip = two_hours()
    assert len(taken) < 2500  # of 14,400 sightings
    assert len(trip.statistics._encounters._tracks) < 2.1 * limits.MOST_TRACK_ROWS
    page = trip.write(tmp_path)
    assert len(page) < 20e6  # with pictures of pure noise
    assert page.count("<tr data-time") == limits.MOST_TRACK_ROWS + limits.MOST_SPELL_ROWS
    assert page.count('loading="lazy"') == limits.MOST_TRACK_PICTURES + limits.MOST_SPELL_PICTURES

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["frames_processed"], len(summary["blind_spells"])) == (72_000, 2400)
    assert summary["unhealthy_s"] == pytest.approx(240)
    assert re.search('<tr data-time="(.*?)"', page)[1] == "4000.5"
    charts = charts_of(page)
    assert len(charts["timeline"]["blind"]) == 2400
    lines = charts["timeline"]["cameras"][0]["lines"]
    assert [4000.5, 1.5] in lines["nearest"] and max(map(len, lines.values())) <= 1001
    assert {has_scan for _, has_scan in lines["scan"][:-1]} == {0}
    assert len(charts["map"]["own"]) <= 4001 and charts["map"]["own"][-1][0] == 7199.9
    assert 2000 < len(charts["map"]["occupied"]) <= 8000


def test_times_read_as_in_a_video_player():
    assert [clock_text(s) for s in (0, 59.96, 3725.34)] == ["0:00.0", "1:00.0", "1:02:05.3"]
