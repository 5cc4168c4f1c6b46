import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pansr_core.cli.options import Device, Model, Overwrite, Precision, ShortSide, load_predictor
from pansr_core.errors import BadImageError, ModelError, PansrError
from pansr_core.support.results import staged_results

if TYPE_CHECKING:
    import numpy as np

    from pansr_core.inference.predictor import Predictor
    from pansr_core.inference.self_check import Agreement

_MOST_PICTURES = 8


def benchmark(
    inputs: Annotated[
        list[Path] | None,
        Argument(help="Pictures, folders or videos (their first 8 frames); else a simulated one."),
    ] = None,
    model: Model = "auto",
    device: Device = "auto",
    short_side: ShortSide = None,
    precision: Precision = "auto",
    size: Annotated[str, Option(help="Of the simulated frame.", metavar="WxH")] = "1920x1080",
    seconds: Annotated[float, Option(min=0, help="How long to time; at least 3 frames.")] = 10,
    check: Annotated[bool, Option(help="Compare the results with plain float32.")] = True,
    json_file: Annotated[Path | None, Option("--json", help="Write the figures here too.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Time a model, and check that its fast path gives the plain one's answers."""
    pictures = _read_pictures(inputs) if inputs else [_simulated_picture(size)]
    with ExitStack() as stack:
        if json_file:
            results = staged_results(json_file.parent, [json_file.name], inputs or [], overwrite)
            json_file = stack.enter_context(results) / json_file.name
        predictor = load_predictor(model, device, short_side, precision)
        report = _time(predictor, pictures, seconds)
        result = None
        if check:
            reference = load_predictor(model, device, short_side, "plain")
            result = _compare(predictor, reference, pictures)
        if json_file:
            report["agreement"] = result and result._asdict()
            json_file.write_text(json.dumps(report, indent=2) + "\n")
    if result and not result.is_close:
        raise ModelError("the fast path differs from plain float32: use precision float32 or plain")


def _time(predictor: "Predictor", pictures: "list[np.ndarray]", seconds: float) -> dict[str, Any]:
    from pansr_core.inference.benchmark import peak_memory_mb, percentiles, time_stages

    times = time_stages(predictor, pictures, seconds)
    stages = {stage: percentiles(values) for stage, values in times.items()}
    memory = peak_memory_mb(predictor.device)
    print(f"{'stage':<8}{'p50 ms':>11}{'p99 ms':>11}")
    for stage, figures in stages.items():
        print(f"{stage:<8}{figures['p50_ms']:>11.2f}{figures['p99_ms']:>11.2f}")
    print(f"{1000 / stages['total']['p50_ms']:.3g} frames/s over {len(times['total'])} frames")
    print("peak memory: " + ", ".join(f"{name} {size} MB" for name, size in memory.items()))
    return {
        "model": predictor.summary(),
        "sizes": sorted({f"{p.shape[1]}x{p.shape[0]}" for p in pictures}),
        "frames": len(times["total"]),
        "stages": stages,
        "peak_memory_mb": memory,
    }


def _compare(
    predictor: "Predictor", reference: "Predictor", pictures: "list[np.ndarray]"
) -> "Agreement":
    from pansr_core.inference.self_check import Agreement, agreement

    each = [agreement(reference(p), predictor(p), predictor.min_confidence) for p in pictures]
    result = Agreement(min(a.same_pixels for a in each), sum(a.lone_obstacles for a in each))
    print(
        f"against plain float32: at least {result.same_pixels:.3%} of pixels are the same, "
        f"{result.lone_obstacles} obstacle(s) differ"
    )
    return result


def _read_pictures(inputs: list[Path]) -> "list[np.ndarray]":
    from itertools import islice

    from pansr_core.data.footage import find_footage, read_footage

    pictures = []
    for frame in islice(read_footage(find_footage(inputs)), _MOST_PICTURES):
        if isinstance(frame, BadImageError):
            raise frame
        pictures.append(frame.rgb)
    return pictures


def _simulated_picture(size: str) -> "np.ndarray":
    from pansr_core.simulation.scenarios import harbour_frame
    from pansr_core.support.pictures import check_size

    if not re.fullmatch("[0-9]+x[0-9]+", size):
        raise PansrError(f"--size {size}: expected a width and a height, such as 1920x1080")
    width, height = map(int, size.split("x"))
    check_size(height, width)
    return harbour_frame(0, width, height).rgb
