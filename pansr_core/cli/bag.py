import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Overwrite
from pansr_core.errors import BadImageError, PansrError
from pansr_core.support.results import staged_results


def bag(
    inputs: Annotated[list[Path], Argument(help="LaRS splits, pictures, folders or videos.")],
    out: Annotated[Path, Option(help="The new bag's folder.")],
    topic: Annotated[str, Option(help="The image topic.")] = "/image",
    rate: Annotated[float, Option(min=0.01, max=1000, help="Frames each second.")] = 10,
    frame_id: Annotated[str, Option(help="The camera's optical frame.")] = "camera_optical",
    overwrite: Overwrite = False,
) -> None:
    """Make a ROS 2 bag that `ros2 bag play` can feed the node with."""
    from pansr_core.bags.writer import header, make, new_bag
    from pansr_core.data.footage import count_frames, find_footage, read_footage
    from pansr_core.messages.basics import image_message
    from pansr_core.support.background import read_ahead
    from pansr_core.support.progress import console, progress_bar

    files = find_footage(
        [path / "images" if (path / "images").is_dir() else path for path in inputs]
    )
    out = out.resolve()
    start_ns = time.time_ns()
    written = 0
    rejected = 0
    with ExitStack() as stack:
        staging = stack.enter_context(staged_results(out.parent, [out.name], files, overwrite))
        writer = stack.enter_context(new_bag(staging / out.name))
        progress = stack.enter_context(progress_bar())
        for frame in progress.track(read_ahead(read_footage(files)), count_frames(files)):
            if isinstance(frame, BadImageError):
                console.print(f"skipped {frame}")
                rejected += 1
                continue
            time_ns = start_ns + round(1e9 * written / rate)
            image = image_message(make, header(time_ns, frame_id), frame.rgb)
            writer.write("/" + topic.lstrip("/"), time_ns, image)
            written += 1
        if not written:
            raise PansrError("no frame could be read")
    print(f"wrote {written} frame(s) to {out}, {rejected} rejected")
