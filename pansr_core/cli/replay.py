from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Compare, FailUnder, Overrides, Overwrite, ShortSide
from pansr_core.errors import PansrError

Topic = Annotated[str | None, Option(help="The topic, where the bag has several; or none.")]
FromParameters = Annotated[str | None, Option(help="Replaces the parameter of this name.")]


def replay(
    bag: Annotated[Path, Argument(help="A ROS 2 bag's folder or file, or a ROS 1 bag.")],
    out: Annotated[
        Path, Option(help="Gets bag/, overlay.mp4, obstacles.csv, summary.json, report.html.")
    ],
    params: Annotated[Path | None, Option(help="The node's parameter file.")] = None,
    overrides: Overrides = None,
    model: FromParameters = None,
    device: FromParameters = None,
    short_side: ShortSide = None,
    camera: Annotated[
        str | None, Option(help="Replay only this one of the parameters' cameras.")
    ] = None,
    image: Topic = None,
    camera_info: Topic = None,
    imu: Topic = None,
    odom: Topic = None,
    points: Topic = None,
    depth: Topic = None,
    depth_info: Topic = None,
    start: Annotated[float, Option(min=0, max=1e9, help="Seconds from the bag's start.")] = 0,
    end: Annotated[
        float | None, Option(min=0, max=1e9, help="Seconds from the bag's start.")
    ] = None,
    every: Annotated[int, Option(min=1, help="Take every Nth frame.")] = 1,
    realtime: Annotated[
        bool, Option("--realtime", help="Skip frames as the node would here.")
    ] = False,
    truth: Annotated[Path | None, Option(help="A LaRS split with labels for some frames.")] = None,
    compare: Compare = None,
    fail_under: FailUnder = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the node's pipeline on a bag, without ROS."""
    from pansr_core.bags.frames import Selection
    from pansr_core.bags.topics import Topics
    from pansr_core.pipeline.camera_parameters import NodeParameters
    from pansr_core.pipeline.parameter_file import flattened, read_parameter_file
    from pansr_core.replay.session import ReplayOptions, replay_bag
    from pansr_core.report import results
    from pansr_core.support.progress import console
    from pansr_core.support.settings import apply_overrides

    values = read_parameter_file(params) if params else {}
    apply_overrides(values, overrides or [])
    named = {"model": model, "device": device, "short_side": short_side}
    values |= {name: value for name, value in named.items() if value is not None}
    use_sim_time = values.pop("use_sim_time", False) is True
    parameters = NodeParameters.parse(flattened(values), console.print)
    if camera and camera not in parameters.cameras:
        names = ", ".join(parameters.cameras) or "none"
        raise PansrError(f"--camera must name one of the parameters' cameras: {names}")
    limits = results.parse_limits(fail_under or [])
    options = ReplayOptions(
        topics=Topics(image, camera_info, imu, odom, points, depth, depth_info),
        selection=Selection(start, end, every),
        use_sim_time=use_sim_time,
        is_realtime=realtime,
        truth=truth,
        earlier=results.read_summary(compare) if compare else None,
        overwrite=overwrite,
    )
    summary = replay_bag(bag, out, parameters.only(camera) if camera else parameters, options)
    print(f"the report is {out / 'report.html'}")
    results.check_limits(summary, limits)
