import json
import subprocess
import sys

import cv2
import numpy as np
from PIL import Image

from pansr_core.data.panoptic_png import read_panoptic_png, write_panoptic_png
from pansr_core.structures.labels import Labels, lars_segment
from pansr_core.support.pictures import read_picture

LITE = ("--model", "lite", "--device", "cpu")


def test_pictures_folders_and_videos(pansr, lite, harbour, tmp_path):
    folder = tmp_path / "day [1]"
    out = tmp_path / "out"
    folder.mkdir()
    for path in (folder / "a.PNG", folder / "a.jpg", tmp_path / "a.png"):
        Image.fromarray(harbour.rgb).save(path)
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:3000])
    for name in ("notes.txt", "._a.jpg", "empty.mp4"):
        (folder / name).write_text("not a picture")
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480))
    for _ in range(2):
        video.write(harbour.rgb[..., ::-1].copy())
    video.release()

    status, printed = pansr(
        "predict", folder, tmp_path / "a.png", tmp_path / "v.avi", "--out", out, *LITE
    )
    assert status == 0 and "day [1]/cut.jpg" in printed and "empty.mp4" in printed
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["frames_processed"], summary["frames_rejected"]) == (5, 2)
    for kind in ("panoptic", "overlays", "detections"):
        assert {p.stem for p in (out / kind).iterdir()} == {"a", "a-2", "a-3", "v_00000", "v_00001"}

    expected = lite(harbour.rgb)
    colours = read_picture(out / "panoptic" / "a.png")
    np.testing.assert_array_equal(
        colours[..., 0], np.where(expected.semantic == 255, 0, expected.semantic)
    )
    obstacles = json.loads((out / "detections" / "a.json").read_text())["obstacles"]
    assert len(obstacles) == len(expected.obstacles) >= 4
    for obstacle in obstacles:
        colour = (obstacle["class_id"], 0, obstacle["instance"] or -1)
        assert (colours == colour).all(2).sum() == obstacle["area_px"]

    status, printed = pansr("predict", tmp_path / "a.png", "--out", out, *LITE)
    assert status == 1 and "--overwrite" in printed
    assert pansr("predict", tmp_path / "a.png", "--out", out, "--overwrite", *LITE)[0] == 0


def test_missing_or_empty_input_is_named(pansr, tmp_path):
    assert pansr("predict", tmp_path / "x.jpg", "--out", tmp_path) == (
        1,
        f"pansr: {tmp_path}/x.jpg does not exist",
    )
    assert "holds no pictures" in pansr("predict", tmp_path, "--out", tmp_path)[1]


def test_a_video_whose_header_lies(shared_data):
    from pansr_core.data.footage import read_footage

    assert sum(1 for _ in read_footage([shared_data / "swan.mp4"])) == 267


def test_pictures_as_people_save_them(harbour, tmp_path):
    picture = Image.fromarray(harbour.rgb)
    path = tmp_path / "p.png"
    grey = picture.convert("L")
    palette = picture.quantize(64)
    upright = Image.Exif()
    upright[0x0112] = 6  # turn it clockwise to view it
    for saved, options, expected in [
        (picture.convert("RGBA"), {}, picture),
        (grey, {}, grey),
        (palette, {"transparency": bytes(range(64))}, palette),
        (Image.fromarray(np.asarray(grey) * np.uint16(257)), {}, grey),
        (picture.rotate(90, expand=True), {"exif": upright}, picture),
    ]:
        saved.save(path, **options)
        np.testing.assert_array_equal(read_picture(path), np.asarray(expected.convert("RGB")))


def test_instance_numbers_use_green_then_blue(tmp_path):
    labels = Labels(np.uint16([[0, 1, 2]]), (lars_segment(3), lars_segment(11, 259)))
    write_panoptic_png(tmp_path / "p.png", labels)
    assert read_picture(tmp_path / "p.png").tolist() == [[[0, 0, 0], [3, 0, 0], [11, 1, 3]]]
    index, segments = read_panoptic_png(tmp_path / "p.png")
    assert (index.tolist(), segments) == ([[0, 1, 2]], labels.segments)


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "pansr_core", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout and "torch" not in result.stderr
