"""pansr calibrate with the real model, and its file in the replay."""

import csv
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from calibration_trips import Eye, Trip, simulated, warped, write_trip

from pansr_core.pipeline.parameter_file import read_parameter_file
from pansr_core.simulation.scene import Body, Camera, Scene
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY
from pansr_core.support.pictures import read_picture

RAILING = (((0, 0.76), (1, 0.78), (1, 0.81), (0, 0.79)), ((0, 0.98), (1, 0.97), (1, 1), (0, 1)))


@pytest.fixture
def pansr_calibrate(pansr):
    return partial(pansr, "calibrate")


@pytest.fixture(scope="module")
def voyage(tmp_path_factory):
    """A boat that rocks 12 m from a buoy, with a railing in view."""
    photographer = Camera(900, 720, np.radians(100))
    rgb, _ = simulated(Scene((Body(BUOY, buoy(1.3), (12.5, 0)),)))(photographer, 0)
    eye = Eye(rpy_deg=(2, 1, 0), tf_rpy_deg=(-1, 4, 0), tf_height_m=1.2, hulls=RAILING)
    trip = Trip((eye,), seconds=7, rate_hz=3, has_odometry=False, imu_rpy_deg=(180, 0, 90))
    path = tmp_path_factory.mktemp("calibrate") / "<b>bag"
    write_trip(path, trip, warped(rgb, photographer))
    return path, trip


def test_the_replay_takes_the_file_as_it_is(voyage, pansr_calibrate, pansr, tmp_path, monkeypatch):
    bag, trip = voyage
    monkeypatch.chdir(tmp_path)
    Path("given.yaml").write_text(
        "/**:\n  ros__parameters:\n    max_range_m: 60\n    camera_xyz_m: [0, 0, 1.5]\n"
    )
    options = ("--model", "lite", "--short-side", 256, "--device", "cpu", "--params", "given.yaml")
    status, printed = pansr_calibrate(bag, *options, "--distance", 12, "--out", "new/boat.yaml")
    assert status == 0, printed
    values = read_parameter_file(Path("new/boat.yaml"))
    assert values["camera_rpy_deg"][:2] == pytest.approx([2, 1], abs=0.3)
    assert values["camera_xyz_m"] == pytest.approx([0.5, 0, 2], abs=0.2)
    assert values["time_offset_s"] == pytest.approx(-0.08, abs=0.015)
    assert (values["model"], repr(values["max_range_m"])) == ("lite", "60.0")
    assert (values["image_topic"], values["imu_topic"]) == ("/camera/image_raw", "/imu/data")
    assert "device" not in values
    # No polygon leaves the water between the rails open.
    mask = read_picture(Path(values["own_boat_mask"]), mode="L") > 0
    assert mask[trip.eyes[0].mask(trip.size)].mean() > 0.98
    assert not mask[208:221].any() and not mask[:176].any()

    page = Path("new/boat.html").read_text()
    for kind in ("before", "after", "mask", "ring"):
        assert f'<path class="{kind}" d="M' in page
    assert "<b>" not in page and "http:" not in page and "https:" not in page

    monkeypatch.chdir(bag.parent)
    out = tmp_path / "replay"
    options = ("--params", tmp_path / "new/boat.yaml", "--device", "cpu", "--start", 3, "--end", 4)
    status, printed = pansr("replay", bag, *options, "--out", out)
    assert status == 0, printed
    summary = json.loads((out / "summary.json").read_text())
    assert summary["frames_with_scan"] == summary["frames_processed"] == 3
    rows = csv.DictReader((out / "obstacles.csv").read_text().splitlines())
    ranges_m = [float(row["range_m"]) for row in rows if row["class_name"] == "buoy"]
    assert np.median(ranges_m) == pytest.approx(12, rel=0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--out", "boat.html"), "name of a parameter file"),
        (("--out", "mine.yaml", "--overwrite"), "pansr did not write it"),
        (("--out", "mine.yaml", "--params", "mine.yaml", "--overwrite"), "replace the input"),
        (("--out", "boat.yaml", "--start", 100), "leaves nothing"),
        (("--out", "boat.yaml", "--distance-at", 2), "need --distance"),
        (("--out", "boat.yaml", "--distance", 9, "--distance-at", 50), "--distance-at must be"),
        (("--out", "boat.yaml", "--distance", 9, "--distance-camera", "aft"), "must name one"),
        (("--out", "boat.yaml", "--distance", "nan"), "Invalid value"),
        (("--out", "boat.yaml", "--camera-info", "none", "--model", "lite"), "no CameraInfo"),
    ],
)
def test_bad_input_is_named(voyage, pansr_calibrate, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    mine = "/**:\n  ros__parameters:\n    water_z: -0.1\n"
    Path("mine.yaml").write_text(mine)
    status, printed = pansr_calibrate(voyage[0], *options)
    assert status and cause in printed
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.yaml", mine)]


def test_the_command_is_defined_without_torch():
    code = "import sys, pansr_core.cli.calibrate; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
