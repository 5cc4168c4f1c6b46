from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Overrides, Overwrite, ShortSide
from pansr_core.errors import PansrError
from pansr_core.structures.model_options import DEVICE_HELP, MODEL_HELP

_FROM_START = "Seconds from the bag's start."
Topic = Annotated[str | None, Option(help="The topic, where the bag has several; or none.")]


def calibrate(
    bag: Annotated[Path, Argument(help="A minute of the boat moving in open water.")],
    out: Annotated[Path, Option(help="The parameter file to write; its page goes beside it.")],
    model: Annotated[str | None, Option(help=MODEL_HELP)] = None,
    params: Annotated[Path | None, Option(help="A parameter file to start from.")] = None,
    overrides: Overrides = None,
    distance: Annotated[
        float | None,
        Option(min=0.1, max=1000, help="Metres along the water to the nearest boat or buoy."),
    ] = None,
    distance_at: Annotated[
        float | None, Option(min=0, max=1e9, help="When it was so far; by default at --start.")
    ] = None,
    distance_pixel: Annotated[
        tuple[float, float] | None,
        Option(metavar="X Y", help="Where --distance ends on the water, for any other thing."),
    ] = None,
    distance_camera: Annotated[
        str | None, Option(help="Whose --distance it is, where there are several cameras.")
    ] = None,
    image: Annotated[str | None, Option(help="Calibrate only the camera on this topic.")] = None,
    camera_info: Topic = None,
    imu: Topic = None,
    odom: Topic = None,
    start: Annotated[float, Option(min=0, max=1e9, help=_FROM_START)] = 0,
    end: Annotated[float | None, Option(min=0, max=1e9, help=_FROM_START)] = None,
    device: Annotated[str | None, Option(help=DEVICE_HELP)] = None,
    short_side: ShortSide = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the cameras' angles, time offsets, heights and masks from a bag."""
    from pansr_core.bags.reader import open_bag
    from pansr_core.bags.topics import Topics
    from pansr_core.calibration.boat import calibrate_boat, choose_span
    from pansr_core.calibration.height import KnownDistance
    from pansr_core.calibration.inputs import find_inputs
    from pansr_core.calibration.report import mask_path, page_path, write_report
    from pansr_core.cli.options import load_predictor
    from pansr_core.pipeline.parameter_file import flattened, read_parameter_file
    from pansr_core.support.progress import console
    from pansr_core.support.results import staged_results
    from pansr_core.support.settings import apply_overrides

    if out.suffix.lower() not in (".yaml", ".yml"):
        raise PansrError(f"--out {out} must be the name of a parameter file, such as boat.yaml")
    if distance is None and (distance_at, distance_pixel, distance_camera) != (None, None, None):
        raise PansrError("--distance-at, --distance-pixel and --distance-camera need --distance")
    values = read_parameter_file(params) if params else {}
    apply_overrides(values, overrides or [])
    named = {"model": model, "short_side": short_side}
    values |= {name: value for name, value in named.items() if value is not None}

    with open_bag(bag) as opened:
        given = Topics(image, camera_info, imu, odom)
        inputs = find_inputs(opened.kinds, flattened(values), given, console.print)
        span, notes = choose_span(opened, start, end)
        distances = {}
        if distance is not None:
            camera = _distance_camera(distance_camera, list(inputs.topics))
            time_s = start if distance_at is None else distance_at
            if not span.start_s <= time_s <= span.end_s:
                raise PansrError(f"--distance-at must be from {start:g} to {span.end_s:.1f} s")
            distances[camera] = KnownDistance(distance, time_s, distance_pixel)

        files = [out, page_path(out), *(mask_path(out, camera) for camera in inputs.topics)]
        masks = [Path(own.own_boat_mask) for own in inputs.parameters.values() if own.own_boat_mask]
        read = [bag, *masks, *([params] if params else [])]
        with staged_results(out.parent, [file.name for file in files], read, overwrite) as folder:
            shared = next(iter(inputs.parameters.values()))
            predictor = load_predictor(
                shared.model, device or shared.device, shared.short_side or None, shared.precision
            )
            report = calibrate_boat(opened, inputs, predictor, span, distances, out)
            report.notes.extend(notes)
            write_report(report, bag, out, folder)
    print(*report.lines(), f"wrote {out}; check it on {page_path(out)}", sep="\n")


def _distance_camera(wanted: str | None, cameras: list[str]) -> str:
    if wanted is None and len(cameras) == 1:
        return cameras[0]
    if wanted is None or wanted not in cameras:
        names = ", ".join(filter(None, cameras)) or "the only one has no name"
        raise PansrError(f"--distance-camera must name one of the cameras: {names}")
    return wanted
