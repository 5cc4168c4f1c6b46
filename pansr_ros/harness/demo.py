"""Feeds the real node from a camera topic, prints its obstacles and saves its overlays."""

import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pansr_core.bags.frames import Selection, read_frames
from pansr_core.bags.reader import open_bag, storage_files
from pansr_core.bags.topics import Topics, choose_topics
from pansr_core.cli.main import run
from pansr_core.cli.options import Model
from pansr_core.data.footage import NamedFrame, find_footage, read_footage
from pansr_core.errors import BadImageError, PansrError
from pansr_core.messages.images import decode_image
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.scenarios import harbour_boat, harbour_frame
from pansr_core.support.pictures import write_picture
from pansr_ros.harness.node_harness import running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat

_SIMULATED_FRAMES = 30
_SIMULATED_HZ = 5
_FOOTAGE_HZ = 10  # pictures carry no time, and only the tracker needs one


def _frames(source: Path | None) -> Iterator[tuple[NamedFrame, float, Boat | None]]:
    """Each with its time, and the own boat where that is known."""
    if source is None:
        for number in range(_SIMULATED_FRAMES):
            time_s = number / _SIMULATED_HZ
            yield (
                NamedFrame(f"harbour_{number:05d}", Path(), harbour_frame(time_s).rgb),
                time_s,
                harbour_boat(time_s),
            )
        return
    frames = _bag_frames(source) if storage_files(source) else read_footage(find_footage([source]))
    for number, frame in enumerate(frames):
        if isinstance(frame, BadImageError):
            print(f"skipped {frame}")
        else:
            yield frame, number / _FOOTAGE_HZ, None


def _bag_frames(path: Path) -> Iterator[NamedFrame | BadImageError]:
    with open_bag(path) as bag:
        topics = choose_topics(bag.kinds, Topics(None, "", "", ""))
        for number, frame in enumerate(read_frames(bag, topics, Selection())):
            name = f"{path.stem}_{number:05d}"
            yield (
                BadImageError(f"{name}: {frame.problem}")
                if frame.rgb is None
                else NamedFrame(name, path, frame.rgb)
            )


def _describe(obstacle: Any) -> str:
    where = f"pixel ({obstacle.waterline_column}, {obstacle.waterline_row})"
    if math.isfinite(obstacle.bearing_rad):
        distance = f"{obstacle.range_m:.0f} m" if math.isfinite(obstacle.range_m) else "far"
        where = f"{math.degrees(obstacle.bearing_rad):+.0f} deg, {distance}"
    return f"#{obstacle.track_id} {obstacle.class_name} {obstacle.confidence:.2f} at {where}"


def demo(
    source: Annotated[
        Path | None,
        typer.Argument(help="A picture, folder, video or bag; else a simulated harbour."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the overlays.")] = Path("out/demo"),
    model: Model = "lite",
) -> None:
    """Run the node on a camera topic, on loopback only."""
    frames = _frames(source)
    first = next(frames, None)
    if first is None:
        raise PansrError("no frame could be read")
    # The model is quoted, as ROS reads a parameter's value as YAML.
    parameters = {"model": json.dumps(model), "use_sim_time": True, "max_age_s": 60}
    with running_node(parameters, ["obstacles", "overlay"]) as harness:
        simulated = SimulatedBoat(harness)
        for frame, time_s, boat in itertools.chain([first], frames):
            results = harness.process_frame(simulated.picture(time_s, frame.rgb, boat))
            found = "; ".join(map(_describe, results["obstacles"].obstacles))
            print(f"{frame.name}: {found or 'no obstacles'}", flush=True)
            write_picture(out / f"{frame.name}.jpg", decode_image(results["overlay"]))
    print(f"the overlays are in {out}")


def main() -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(demo)
    run(app)
