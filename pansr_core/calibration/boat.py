"""Calibrates every camera of a bag."""

from pathlib import Path

from pansr_core.bags.reader import Bag
from pansr_core.calibration.camera import CameraCalibration, calibrate_camera
from pansr_core.calibration.changes import flat_name, mask_change, mount_changes
from pansr_core.calibration.figures import camera_figures
from pansr_core.calibration.height import KnownDistance
from pansr_core.calibration.inputs import Inputs
from pansr_core.calibration.mounting import find_mounting
from pansr_core.calibration.recording import LONGEST_S, Span, read_recording
from pansr_core.calibration.report import CameraReport, Report, camera_notes, mask_path
from pansr_core.errors import PansrError
from pansr_core.inference.predictor import Predictor
from pansr_core.support.progress import progress_bar


def choose_span(bag: Bag, start_s: float, end_s: float | None) -> tuple[Span, list[str]]:
    """Also gives a note if it is shorter than what was asked for."""
    bag_s = (bag.end_ns - bag.start_ns) / 1e9
    wanted_s = bag_s if end_s is None else min(end_s, bag_s)
    if start_s >= wanted_s:
        raise PansrError(f"--start {start_s:g} leaves nothing before the end, at {wanted_s:.1f} s")
    span = Span(start_s, min(wanted_s, start_s + LONGEST_S))
    if span.end_s == wanted_s:
        return span, []
    return span, [f"only {start_s:g} to {span.end_s:g} s were read: choose others with --start"]


def calibrate_boat(
    bag: Bag,
    inputs: Inputs,
    predictor: Predictor,
    span: Span,
    distances: dict[str, KnownDistance],
    out: Path,
) -> Report:
    """`distances` are by camera; `out` is the parameter file, beside which masks will lie."""
    results = {}
    notes = [f"{name}: not in the bag" for name in inputs.parameters if name not in inputs.topics]
    for name in inputs.topics:
        try:
            results[name] = _calibrate(bag, inputs, name, predictor, span, distances.get(name))
        except PansrError as error:
            if len(inputs.topics) == 1:
                raise
            notes.append(f"{name}: not calibrated: {error}")
    if not results:
        raise PansrError("; ".join(notes))

    values = inputs.values | mount_changes(results, inputs.parameters)
    cameras = []
    for name, result in results.items():
        mask = mask_change(result, inputs.parameters[name], mask_path(out, name))
        own = dict(mask.values)
        if result.findings.offset.is_taken:
            own["time_offset_s"] = round(float(result.findings.offset_s), 3) + 0
        values |= {flat_name(name, key): value for key, value in own.items()}
        topic = inputs.topics[name].image or ""
        figures = camera_figures(result, mask.mask)
        cameras.append(
            CameraReport(name, topic, result.findings, mask, camera_notes(name, result), figures)
        )
    return Report(values, cameras, notes + bag.losses)


def _calibrate(
    bag: Bag,
    inputs: Inputs,
    name: str,
    predictor: Predictor,
    span: Span,
    distance: KnownDistance | None,
) -> CameraCalibration:
    topics = inputs.topics[name]
    parameters = inputs.parameters[name]
    span = span._replace(moment_s=distance.time_s if distance else None)
    with progress_bar() as progress:
        task = progress.add_task(topics.image or "", total=round(span.end_s - span.start_s))

        def show(read_s: float) -> None:
            progress.update(task, completed=read_s)

        recording = read_recording(bag, topics, parameters, predictor, span, show)
    mounting = find_mounting(
        recording.sensors,
        recording.log,
        recording.camera_frame,
        parameters,
        inputs.has_angles(name),
    )
    lens = recording.lens
    pixel_rad = lens.pixel_rad * max(1, min(lens.size) / predictor.short_side)
    return calibrate_camera(recording, mounting, parameters, pixel_rad, distance)
