"""Feeds the real node from a camera topic, prints its obstacles and saves its overlays."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pansr_core.cli.main import run
from pansr_core.cli.options import Model
from pansr_core.data.footage import Still, find_footage, read_footage
from pansr_core.errors import BadImageError, PansrError
from pansr_core.messages.images import decode_image
from pansr_core.pictures import write_picture
from pansr_core.simulation.scenarios import harbour_voyage
from pansr_ros.rig import running_node

_SIMULATED_FRAMES = 30


def _frames(source: Path | None) -> Iterator[Still | BadImageError]:
    if source is not None:
        return read_footage(find_footage([source]))
    voyage = enumerate(harbour_voyage(_SIMULATED_FRAMES))
    return (Still(f"harbour_{number:05d}", Path(), frame.rgb) for number, frame in voyage)


def _describe(obstacle: Any) -> str:
    where = f"({obstacle.waterline_column}, {obstacle.waterline_row})"
    return f"{obstacle.class_name} {obstacle.confidence:.2f} at {where}"


def demo(
    source: Annotated[
        Path | None,
        typer.Argument(help="A picture, folder or video; by default a simulated harbour."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the overlays.")] = Path("out/demo"),
    model: Model = "lite",
) -> None:
    """Run the node on a camera topic, on loopback only."""
    frames, count = _frames(source), 0
    # Quoted, as ROS reads a parameter's value as YAML.
    with running_node({"model": json.dumps(model)}, ["obstacles", "overlay"]) as rig:
        rig.start_camera()
        for still in frames:
            if isinstance(still, BadImageError):
                print(f"skipped {still}")
                continue
            results = rig.process_frame(rig.image(still.rgb))
            found = ", ".join(map(_describe, results["obstacles"].obstacles))
            print(f"{still.name}: {found or 'no obstacles'}", flush=True)
            write_picture(out / f"{still.name}.jpg", decode_image(results["overlay"]))
            count += 1
    if not count:
        raise PansrError("no frame could be read")
    print(f"saved {count} overlay(s) in {out}")


def main() -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(demo)
    run(app)
