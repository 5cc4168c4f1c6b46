"""From what was found to the node's parameters, by their flat names such as bow.time_offset_s."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from pansr_core.calibration.camera import CameraCalibration
from pansr_core.calibration.mask_polygon import polygon_of
from pansr_core.calibration.rays import rpy_of
from pansr_core.navigation.geometry.field_of_view import OwnBoat
from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.pipeline.parameters import Parameters

_COVERED_SHARE = 0.95


class MaskChange(NamedTuple):
    sentence: str
    mask: np.ndarray | None  # [h, w] bool: the one in force from now on
    values: dict[str, Any]
    needs_file: bool = False


def flat_name(camera: str, name: str) -> str:
    return f"{camera}.{name}" if camera else name


def mount_changes(
    results: dict[str, CameraCalibration], cameras: dict[str, Parameters]
) -> dict[str, Any]:
    """Whole angles where that loses nothing; otherwise corrections on top of /tf."""
    if not any(_is_moved(result) for result in results.values()):
        return {}
    origins = {result.mounting.origin for result in results.values()}
    # All cameras share `mount`, and one that was not read may need its own from /tf.
    needs_tf = "gimbal" in origins or ("tf" in origins and len(results) < len(cameras))
    changes: dict[str, Any] = {} if needs_tf else _shared_mount(results, cameras)
    for camera, result in results.items():
        own = _corrections(result) if needs_tf else _whole_mount(result, cameras[camera])
        changes |= {flat_name(camera, name): value for name, value in own.items()}
    return changes


def _is_moved(result: CameraCalibration) -> bool:
    return result.findings.pitch.is_taken or result.findings.height.is_taken


def _degrees(angles_rad: np.ndarray) -> list[float]:
    return (np.degrees(angles_rad).round(3) + 0).tolist()


def _shared_mount(
    results: dict[str, CameraCalibration], cameras: dict[str, Parameters]
) -> dict[str, Any]:
    mountings = [result.mounting for result in results.values()]
    changes: dict[str, Any] = {"mount": "parameters"}
    for mounting in mountings:
        if mounting.imu_origin in ("tf", "odometry"):
            changes["imu_rpy_deg"] = _degrees(rpy_of(mounting.imu))
        if mounting.base_frame != next(iter(cameras.values())).base_frame:
            changes["base_frame"] = mounting.base_frame
    return changes


def _whole_mount(result: CameraCalibration, given: Parameters) -> dict[str, Any]:
    findings = result.findings
    xyz_m = result.mounting.xyz_m.copy()
    if findings.height.value is not None:
        xyz_m[2] = given.water_z + findings.height.value
    changes: dict[str, Any] = {}
    if result.mounting.origin == "nothing" and not findings.pitch.is_taken:
        # Angles of zero would be a guess. Without a height, the camera gives no scan.
        xyz_m[2] = given.water_z
    else:
        changes["camera_rpy_deg"] = _degrees(findings.rpy_rad)
    changes["camera_xyz_m"] = (xyz_m.round(3) + 0).tolist()
    if any(given.camera_correction_rpy_deg):
        changes["camera_correction_rpy_deg"] = [0.0, 0.0, 0.0]
    if given.camera_height_m:
        changes["camera_height_m"] = 0.0
    return changes


def _corrections(result: CameraCalibration) -> dict[str, Any]:
    findings = result.findings
    changes: dict[str, Any] = {}
    if findings.pitch.is_taken and result.mounting.origin in ("tf", "gimbal"):
        correction = result.mounting.uncorrected.T @ rotation_of(*findings.rpy_rad)
        changes["camera_correction_rpy_deg"] = _degrees(rpy_of(correction))
    if findings.height.is_taken:
        changes["camera_height_m"] = round(float(findings.height.value or 0), 3)
    return changes


def mask_change(result: CameraCalibration, given: Parameters, file: Path) -> MaskChange:
    """What was found is added to a given mask, which may cover things that move, such as a flag."""
    found = result.own_boat
    shape = result.recording.keyframes[0].surfaces.shape if found is None else found.shape
    earlier = OwnBoat(given).mask((shape[0], shape[1]))
    kept = earlier if earlier.any() else None
    if found is None:
        return MaskChange(f"not determined, left as it was: {result.own_boat_advice}", kept, {})
    if not found.any():
        return MaskChange("none of it was found in the picture", kept, {})
    if earlier[found].mean() >= _COVERED_SHARE:
        return MaskChange("the given mask covers all that was found, and is kept", kept, {})

    mask = found | earlier
    outline_px = np.count_nonzero(cv2.Canny(255 * mask.astype(np.uint8), 100, 200))
    sentence = (
        f"{100 * mask.mean():.1f} % ± {100 * 3 * outline_px / mask.size:.1f} % of the picture, "
        f"from what keeps its outline in {len(result.recording.keyframes)} frames"
    )
    polygon = polygon_of(mask)
    if polygon is None:
        return MaskChange(sentence, mask, {"own_boat_mask": str(file.resolve())}, needs_file=True)
    return MaskChange(sentence, mask, {"own_boat_polygon": polygon})
