"""The outcome of a calibration: as lines to print, as a parameter file, and as a page."""

from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from pansr_core.calibration.camera import CameraCalibration
from pansr_core.calibration.changes import MaskChange, flat_name
from pansr_core.calibration.figures import Figure
from pansr_core.calibration.findings import Findings
from pansr_core.calibration.parameter_text import parameter_text
from pansr_core.support.pictures import write_picture

_NOTEWORTHY_DOUBT_DEG = 0.1


class CameraReport(NamedTuple):
    name: str
    topic: str
    findings: Findings
    mask: MaskChange
    notes: list[str]
    figures: list[Figure]

    def lines(self) -> list[str]:
        sentences = [finding.sentence() for finding in self.findings]
        sentences += [f"own boat: {self.mask.sentence}", *self.notes]
        title = f"{self.name}: {self.topic}" if self.name else self.topic
        return [title, *(f"  {sentence}" for sentence in sentences)]


class Report(NamedTuple):
    values: dict[str, Any]  # the parameters, flat
    cameras: list[CameraReport]
    notes: list[str]

    def lines(self) -> list[str]:
        return [line for camera in self.cameras for line in camera.lines()] + self.notes


def page_path(out: Path) -> Path:
    return out.with_suffix(".html")


def mask_path(out: Path, camera: str) -> Path:
    return out.with_name("_".join(filter(None, [out.stem, camera, "mask.png"])))


def camera_notes(name: str, result: CameraCalibration) -> list[str]:
    """What the values rest on that the recording could not check."""
    mounting = result.mounting
    findings = result.findings
    source = result.motion.source if result.motion else ""
    notes = list(result.recording.notes)
    doubt_deg = np.degrees(result.shore_doubt_rad)
    if doubt_deg > _NOTEWORTHY_DOUBT_DEG:
        notes.append(
            f"a shoreline stood in for the horizon, to within {doubt_deg:.1f}°. "
            "If it was a quay or a low bank close by, record again towards open water"
        )
    if mounting.origin == "gimbal":
        notes.append("the camera is on a gimbal: the angles are corrections to its frame on /tf")
    if findings.pitch.is_taken and source == "fixed":
        notes.append("without an IMU, the angles hold for the trim that the boat had on average")
    if source in ("imu", "accelerometer") and mounting.imu_origin == "nothing":
        notes.append("the IMU is taken to point ahead; if it does not, give imu_rpy_deg")
    if source and mounting.imu_origin == "odometry":
        notes.append("the IMU is turned against the odometry's frame, from which imu_rpy_deg comes")
    if mounting.origin == "nothing" and findings.pitch.is_taken and findings.yaw.advice:
        notes.append("unless this camera looks ahead, set the last angle of its camera_rpy_deg")
    if mounting.origin == "nothing" and not findings.pitch.is_taken:
        notes.append("there will be no scans until this camera's angles are known")
    if findings.height.value is None:
        notes.append(
            "there will be no scans until the height is known: measure it with a tape, and add "
            f"it as in --set {flat_name(name, 'camera_height_m')}=1.5"
        )
    return notes


def write_report(report: Report, bag: Path, out: Path, folder: Path) -> None:
    """Into `folder`, under the names that belong to the parameter file `out`."""
    comments = ["Written by pansr calibrate. Each ± is a 95 % interval.", *report.lines()]
    text = parameter_text(report.values, comments)
    (folder / out.name).write_text(text, encoding="utf-8", errors="replace")
    for camera in report.cameras:
        if camera.mask.needs_file and camera.mask.mask is not None:
            white = np.where(camera.mask.mask, np.uint8(255), np.uint8(0))
            write_picture(folder / mask_path(out, camera.name).name, np.dstack([white] * 3))
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("page.html").render(
        bag=bag, report=report, parameters=parameter_text(report.values, [])
    )
    (folder / page_path(out).name).write_text(page, encoding="utf-8", errors="replace")
