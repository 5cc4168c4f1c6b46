"""The replay's page in a real browser, from file:// and with real clicks."""

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from synthetic_trips import Seen, SyntheticTrip, ego_at

from pansr_core.replay import recorder

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HOSTILE = '</script><a href="x">%{x}</a><img src=x onerror=alert(1)>&lt;'
# The mast's camera starts late, and both are silent from 6 to 9 s.
TIMES_S = {"bow": [0, 1, 2, 3, 4, 5, 6, 9, 10, 11], "mast": [3.5, 4.5, 5.5, 9.5, 10.5]}
GREYS_PER_S = 20


def grey_of_its_time(perception):
    return np.full((96, 128, 3), GREYS_PER_S * perception.frame.started_s, np.uint8)


def write_trip(out):
    trip = SyntheticTrip(TIMES_S, class_name=HOSTILE)
    frames = sorted((time_s, camera) for camera in TIMES_S for time_s in TIMES_S[camera])
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "draw_perception", grey_of_its_time)
        videos = recorder.Recorder(out, TIMES_S, stack)
        for time_s, camera in frames:
            if time_s == 9:
                trip.health(7.5, HOSTILE, "bow")
                trip.health(8.9)
            seen = [Seen(1, 5 if time_s == 10.5 else 20 + time_s)]
            trip.frame(time_s, seen, camera, ego_at(time_s, frame=HOSTILE))
            frame = SimpleNamespace(camera=camera, started_s=time_s, stamp=(0, ""))
            navigation = SimpleNamespace(obstacles=())
            videos.record([], [SimpleNamespace(frame=frame, navigation=navigation)])
    trip.write(out, HOSTILE)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out = tmp_path_factory.mktemp("trip #1")
    write_trip(out)
    problems = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1400, "height": 1000}, offline=True)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", problems.append)
        page.goto((out / "report.html").as_uri())
        page.wait_for_selector("#map .textpoint")
        yield page
        browser.close()
    assert not problems  # among them, all that the Content-Security-Policy refuses


def middle_of(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def shown(page):
    """The camera, and the time of the frame that is on the screen."""
    video = page.locator("video:not([hidden])")
    handle = video.element_handle()
    while handle.evaluate("video => video.seeking"):
        page.wait_for_timeout(20)
    screen = cv2.imdecode(np.frombuffer(video.screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
    time_s = screen[20, screen.shape[1] // 2] / GREYS_PER_S
    return video.get_attribute("data-camera"), round(2 * time_s) / 2


def test_a_row_shows_its_moment_even_at_the_end_of_a_video_that_starts_late(page):
    page.click("#tracks tr[data-time]")
    assert shown(page) == ("mast", 10.5)
    page.click("#spells tr[data-time]")
    assert shown(page) == ("bow", 6)
    page.wait_for_selector(".player :text('0:07.5 blind the picture is from 0:06.0')")
    page.click(".player button[data-camera=mast]")
    assert shown(page) == ("mast", 5.5)


def test_a_click_on_the_timeline_or_the_map_moves_the_video(page):
    page.click(".player button[data-camera=bow]")
    panel = page.locator("#timeline .nsewdrag[data-subplot=xy2]")
    panel.scroll_into_view_if_needed()
    box = panel.bounding_box()

    def click(time_s, height):
        page.mouse.click(box["x"] + box["width"] * time_s / 11, box["y"] + box["height"] * height)

    click(8, 0.5)  # in the dropout, where there is no point to click
    assert shown(page) == ("bow", 6) and page.inner_text("#time-now") == "0:08.0"
    page.wait_for_timeout(400)  # or it is a double click
    top_m = page.evaluate("document.getElementById('timeline').layout.yaxis2.range[1]")
    click(4.45, 1 - 24.5 / top_m)  # beside a point of the mast's
    assert shown(page) == ("mast", 4.5)
    page.mouse.click(*middle_of(page.locator("#map .trace").last.locator(".point")))
    assert shown(page) == ("mast", 10.5)


def test_hostile_names_stay_text_in_the_page_and_in_the_charts(page):
    assert page.inner_text("h1") == page.inner_text("#spells li") == HOSTILE
    assert HOSTILE in page.inner_text("#tracks")
    page.mouse.move(0, 0)
    page.mouse.move(*middle_of(page.locator("#map .trace").last.locator(".point")))
    assert page.text_content("#map .hovertext") == f"#1 {HOSTILE} at 0:10.5"
    assert page.locator("a, img[onerror]").count() == 0
