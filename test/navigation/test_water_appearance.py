"""Faulty pictures whose labels say open water, as a model that is fooled would give."""

import cv2
import numpy as np
import pytest
from voyages import beam, exact_segmentation

from pansr_core.navigation.checks.appearance import AppearanceWatch
from pansr_core.navigation.checks.changes import ChangeWatch
from pansr_core.navigation.checks.evidence import GRID, gather_evidence, reduced
from pansr_core.navigation.checks.grain import grainy_cells
from pansr_core.navigation.checks.seams import has_seam
from pansr_core.navigation.checks.wraps import is_wrapped
from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.scanner import Scanner
from pansr_core.navigation.scans.ground_grid import ground_grid
from pansr_core.navigation.scans.unknown_water import end_at_unknown
from pansr_core.simulation.fault_effects import add_noise, as_jpeg
from pansr_core.simulation.fixed_camera import FixedCamera
from pansr_core.simulation.picture_faults import FITTED_FAULTS, PICTURE_FAULTS
from pansr_core.simulation.render import render
from pansr_core.simulation.scenarios import HARBOUR, harbour_frame, random_frame
from pansr_core.simulation.scene import Body, Camera, Scene, Weather
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY, LARS_CLASSES, VOID_CLASS, WATER
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.pictures import read_picture

CAMERA = FixedCamera((384, 512), horizon_row=191.5)
BUOY_M = 12
BUOY_XY = (256, 245)
EMPTY = Scene(shores=HARBOUR.shores)


@pytest.fixture(scope="module")
def rgb():
    return render(Scene((Body(BUOY, buoy(0.6), (BUOY_M, 0)),), EMPTY.shores), Camera()).rgb


@pytest.fixture(scope="module")
def open_water():
    return exact_segmentation(render(EMPTY, Camera()).labels)


def check(rgb, panoptic, down=(0, 1)):
    is_visible = np.ones(panoptic.shape, bool)
    return AppearanceWatch().check(rgb, panoptic, WATER.id, is_visible, np.array(down), 0)


def covered(rgb):
    """From 8 m outwards, and 6° to either side."""
    return cv2.rectangle(rgb.copy(), (216, 200), (296, 280), (70, 90, 110), -1)


def test_faults_seldom_leave_a_hidden_buoys_beam_free(rgb, open_water):
    """The model is fooled every time here. Patches of a buoy's size are left to it to find."""
    assert beam(CAMERA.scan(Scanner(), rgb, open_water, 0).scan, 0) == np.inf
    misses = []
    for fault in FITTED_FAULTS.values():
        for seed in range(4):
            faulty, opacity = fault.with_opacity(rgb, np.random.default_rng(seed), BUOY_XY)
            if opacity.mean() > 0.02:
                scan = CAMERA.scan(Scanner(), faulty, open_water, 0).scan
                misses.append(scan is not None and beam(scan, 0) > BUOY_M)
    assert len(misses) > 2 * len(FITTED_FAULTS) and np.mean(misses) < 0.05


@pytest.mark.parametrize("size", [(17, 23), (96, 64)])
def test_faults_follow_their_seed_and_leave_the_picture_alone(rgb, size):
    small = cv2.resize(rgb, size)
    small.flags.writeable = False
    for fault in PICTURE_FAULTS.values():
        first = fault(small, np.random.default_rng(1))
        assert first.shape == small.shape and first.dtype == np.uint8
        assert (first == fault(small, np.random.default_rng(1))).all()


def test_a_cover_ends_only_the_beams_that_cross_it(rgb, open_water):
    checked = CAMERA.scan(Scanner(), covered(rgb), open_water, 0)
    assert checked.doubts == ("part of the water looks covered",)
    assert 5 < beam(checked.scan, 0) < 8.2
    assert beam(checked.scan, 15) == beam(checked.scan, -15) == np.inf
    aside_deg = np.abs(np.degrees(checked.scan.bearings))
    assert checked.is_doubt[aside_deg < 6].all() and not checked.is_doubt[aside_deg > 12].any()

    arguments = (open_water, WATER.id, CAMERA.field, CAMERA.view)
    classes, _ = ground_grid(*arguments, checked.is_unknown)
    assert (classes[68:93, 72:98] == VOID_CLASS).all() and (classes[70:, :50] == WATER.id).all()
    assert (ground_grid(*arguments)[0][70:] == WATER.id).all()
    assert not CAMERA.scan(Scanner(), covered(rgb), open_water, 0, is_checked=False).doubts


@pytest.mark.parametrize("deviation", [4, 8, 16])
@pytest.mark.parametrize("region", [np.s_[205:280, 216:296], np.s_[:, :300]])
def test_grain_does_not_make_a_cover_of_the_waters_colour_pass(rgb, open_water, region, deviation):
    picture = rgb.copy()
    picture[region] = np.median(rgb[230:260], axis=(0, 1))
    picture[region] = add_noise(picture[region], np.random.default_rng(0), deviation)
    assert grainy_cells(gather_evidence(reduced(picture)))[20, 24]
    assert beam(CAMERA.scan(Scanner(), picture, open_water, 0).scan, 0) < BUOY_M


def test_a_sensors_own_grain_is_no_cover(rgb):
    calm = cv2.blur(rgb, (15, 15))
    calm[:100] = 255  # a clipped sky shows none
    noisy = add_noise(calm, np.random.default_rng(0), 5)
    noisy[:100] = 255
    assert not grainy_cells(gather_evidence(reduced(noisy))).any()


def wrapped(rgb, rows, shift_px):
    picture = rgb.copy()
    picture[rows] = np.roll(rgb[rows], shift_px, axis=1)
    return picture


def test_wrapped_rows_are_found_without_a_seam(rgb, open_water):
    assert is_wrapped(wrapped(rgb, np.s_[150:], 40))
    assert is_wrapped(as_jpeg(wrapped(rgb, np.s_[280:360], 200), 90))
    assert is_wrapped(np.stack([np.roll(row, 2 * y, axis=0) for y, row in enumerate(rgb)]))
    whole = wrapped(rgb, np.s_[:], 170)
    assert not has_seam(whole, open_water.panoptic, WATER.id)
    assert "torn" in str(CAMERA.scan(Scanner(), whole, open_water, 0).fault)


def test_edges_that_are_only_alike_are_not_wrapped(rgb):
    framed = cv2.copyMakeBorder(rgb, 0, 0, 20, 20, cv2.BORDER_CONSTANT)
    level_bands = np.repeat(rgb[:, :1], 512, axis=1)
    for picture in (rgb, framed, level_bands, rgb[:3, :2], wrapped(rgb, np.s_[:], 20)):
        assert not is_wrapped(picture)


@pytest.mark.parametrize("seed", [2, 3, 9, 13, 17])
def test_a_clear_sky_that_is_shaded_alike_at_both_edges_is_not_wrapped(seed):
    assert not is_wrapped(render(Scene(weather=Weather(seed=seed)), Camera()).rgb)


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080)])
def test_a_seam_is_found_at_any_size_and_row(size):
    clean, labels = harbour_frame(0.3, *size)
    panoptic = exact_segmentation(labels).panoptic
    assert not has_seam(clean, panoptic, WATER.id)
    for row in (size[1] * 3 // 4, size[1] * 3 // 4 + 1):
        torn = np.vstack([clean[:row], clean[row:, ::-1]])
        assert has_seam(torn, panoptic, WATER.id)


def test_a_masked_rail_is_no_seam(rgb, open_water):
    railed = rgb.copy()
    railed[300:312] = 230
    is_visible = np.ones(rgb.shape[:2], bool)
    is_visible[299:313] = False
    assert has_seam(railed, open_water.panoptic, WATER.id)
    assert not has_seam(railed, open_water.panoptic, WATER.id, is_visible)


def test_unknown_cells_worked_by_hand(rgb, open_water):
    scan = CAMERA.scan(Scanner(), rgb, open_water, 0).scan
    scan.ranges[362] = 3  # an obstacle before the unknown water, at 1°
    is_unknown = np.zeros((8, 8), bool)
    is_unknown[5, 3] = is_unknown[7, 6] = True
    ended, is_doubt = end_at_unknown(scan, is_unknown, CAMERA.field, CAMERA.view)
    # The first cell's lower edge is 14.7° down, and the margin is 1.2°: 2 m / tan(15.9°) = 7.0 m.
    assert beam(ended, 5) == pytest.approx(7.0, abs=0.1) and beam(ended, 11) == np.inf
    assert beam(ended, 1) == 3 and not is_doubt[362] and is_doubt[363]
    assert beam(ended, -23) == pytest.approx(1.02)  # the second touches the picture's near edge
    assert (np.isnan(ended.ranges) == np.isnan(scan.ranges)).all()


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda rgb: rgb // 7, "the water is too dark"),
        (lambda rgb: cv2.convertScaleAbs(rgb, alpha=3), "the water is overexposed"),
        (lambda rgb: cv2.blur(rgb, (25, 25)), "the water looks smeared"),
        (lambda rgb: add_noise(rgb, np.random.default_rng(0), 40), "the water is lost in noise"),
        (lambda rgb: np.vstack([rgb[:260], np.roll(rgb[260:], 150, axis=1)]), "torn"),
    ],
)
def test_a_spoilt_picture_is_blind_and_says_why(rgb, open_water, spoil, named):
    checked = CAMERA.scan(Scanner(), spoil(rgb), open_water, 0)
    assert checked.scan is None and isinstance(checked.fault, BlindError)
    assert named in str(checked.fault)


@pytest.mark.parametrize(("turns", "down"), [(1, (1, 0)), (2, (0, -1)), (3, (-1, 0))])
def test_a_camera_on_its_side_finds_the_same(rgb, open_water, turns, down):
    upright = check(covered(rgb), open_water.panoptic).is_unknown
    picture = np.rot90(covered(rgb), turns).copy()
    turned = check(picture, np.rot90(open_water.panoptic, turns).copy(), down).is_unknown
    assert upright.any() and (np.rot90(turned, -turns) != upright).sum() < 0.2 * upright.sum()


def test_the_own_boat_need_not_look_like_water(rgb, open_water):
    is_visible = np.ones((384, 512), bool)
    is_visible[180:300, 190:320] = False
    arguments = (covered(rgb), open_water.panoptic, WATER.id, is_visible, np.array([0, 1]), 0)
    assert not AppearanceWatch().check(*arguments).is_unknown.any()


@pytest.mark.parametrize("size", [(320, 180), (640, 480), (1920, 1080)])
def test_the_simulated_harbour_is_clean(size):
    rgb, labels = harbour_frame(0.3, *size)
    panoptic = exact_segmentation(labels).panoptic
    for picture in (rgb, as_jpeg(add_noise(rgb, np.random.default_rng(0), 3), 75)):
        assert not check(picture, panoptic).is_unknown.any()


def test_random_scenes_are_clean():
    frames = [random_frame(seed) for seed in range(2000, 2008)]
    unknown = [check(rgb, exact_segmentation(labels).panoptic) for rgb, labels in frames]
    assert np.mean([found.is_unknown.mean() for found in unknown]) < 0.01


def test_real_water_is_clean(shared_data):
    folder = shared_data / "water_masks" / "val"
    open_beams = np.zeros(2)
    for path in sorted((folder / "images").iterdir())[::4]:
        rgb = read_picture(path)
        is_water = read_picture(folder / "masks" / f"{path.stem}.png", mode="L") > 0
        labels = Segmentation(np.where(is_water, WATER.id, 1).astype(np.uint16), (), LARS_CLASSES)
        camera = FixedCamera(is_water.shape, np.flatnonzero(is_water.any(1))[0])
        scans = [camera.scan(Scanner(), rgb, labels, 0, checked).scan for checked in (False, True)]
        open_beams += [np.isposinf(scan.ranges).sum() for scan in scans]
    assert open_beams[1] > 0.95 * open_beams[0] > 500


def changes_in(pictures):
    """Of frames at 5 Hz whose upper half is not water."""
    watch = ChangeWatch()
    is_dry = np.zeros(GRID, bool)
    is_dry[: GRID[0] // 2] = True
    return [
        watch.update(gather_evidence(reduced(rgb)), is_dry, np.zeros(GRID, bool), number / 5)
        for number, rgb in enumerate(pictures)
    ]


def test_lost_detail_stays_unknown_until_it_is_back():
    rgb = render(Scene(shores=HARBOUR.shores, weather=Weather(waves=1)), Camera()).rgb
    smeared = rgb.copy()
    smeared[220:320, 100:260] = cv2.blur(rgb, (21, 21))[220:320, 100:260]
    first, *faulty, last = changes_in([rgb, *[smeared] * 15, rgb])
    assert not first.is_lost.any() and not last.is_lost.any()
    assert all(changes.is_lost[22, 16] and not changes.is_lost[:, 28:].any() for changes in faulty)


def test_another_scene_with_calmer_water_has_lost_nothing(rgb):
    calm = cv2.blur(random_frame(3).rgb, (9, 9))
    assert not changes_in([rgb, calm])[1].is_lost.any()


def test_rows_that_are_not_updated_are_stuck_only_while_the_rest_moves():
    before = harbour_frame(0, 512, 384).rgb
    now = harbour_frame(0.2, 512, 384).rgb
    assert not changes_in([before, now])[1].is_stuck.any()
    assert not changes_in([before, before])[1].is_stuck.any()
    now[240:312] = before[240:312]
    is_stuck = changes_in([before, now])[1].is_stuck
    assert is_stuck[21:25].all() and not is_stuck[:20].any() and not is_stuck[26:].any()
