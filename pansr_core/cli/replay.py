import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Compare, FailUnder, Overrides, Overwrite, ShortSide
from pansr_core.errors import PansrError
from pansr_core.support.files import claim_folder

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
    camera: Annotated[str | None, Option(help="Whose parameters, where they name several.")] = None,
    image: Topic = None,
    camera_info: Topic = None,
    imu: Topic = None,
    odom: Topic = None,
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
    from pansr_core.bags.reader import open_bag
    from pansr_core.bags.topics import Topics, choose_topics
    from pansr_core.pipeline.camera_parameters import NodeParameters
    from pansr_core.pipeline.parameter_file import flattened, read_parameter_file
    from pansr_core.replay import recorder
    from pansr_core.replay.replayer import Replayer
    from pansr_core.replay.truth import TruthMatcher
    from pansr_core.report import results
    from pansr_core.support.interruption import deferred_signals
    from pansr_core.support.progress import console
    from pansr_core.support.settings import apply_overrides

    values = read_parameter_file(params) if params else {}
    apply_overrides(values, overrides or [])
    named = {"model": model, "device": device, "short_side": short_side}
    values |= {name: value for name, value in named.items() if value is not None}
    use_sim_time = values.pop("use_sim_time", False) is True
    cameras = NodeParameters.parse(flattened(values), console.print).cameras
    camera = camera or (next(iter(cameras)) if len(cameras) == 1 else "")
    if camera not in cameras:
        raise PansrError(
            f"--camera must name one of the parameters' cameras: {', '.join(cameras) or 'none'}"
        )
    limits = results.parse_limits(fail_under or [])
    earlier = results.read_summary(compare) if compare else None
    if bag.resolve().is_relative_to((out / "bag").resolve()):
        raise PansrError(f"{out / 'bag'} would replace the input: choose another --out")

    with open_bag(bag) as opened:
        topics = choose_topics(opened.kinds, Topics(image, camera_info, imu, odom))
        claim_folder(out, (*recorder.FILES, *results.FILES), overwrite)
        matcher = TruthMatcher(truth) if truth else None
        replayer = Replayer(opened, topics, camera, cameras[camera], use_sim_time, realtime)
        predictor = replayer.pipeline.predictor
        stop = None
        if matcher:
            matcher.split.check_classes(predictor.card.classes)
        console.print(f"model {predictor.summary()}, reading {', '.join(filter(None, topics))}")
        shutil.rmtree(out / "bag", ignore_errors=True)
        try:
            with deferred_signals() as signals:
                replayer.run(Selection(start, end, every), out, matcher, signals)
        except (KeyboardInterrupt, PansrError) as error:
            stop = error  # what was done is reported first

    summary = {
        "input": str(bag),
        "model": predictor.summary(),
        "topics": topics._asdict(),
        **replayer.statistics.summary(),
    }
    summary["notes"] += opened.losses + [f"stopped early: {str(stop) or 'interrupted'}"] * bool(
        stop
    )
    if matcher and matcher.evaluator.total.counts:
        summary |= matcher.evaluator.summary()
    worst = matcher.evaluator.worst_frames() if matcher else []
    results.write_results(out, summary, earlier, worst, **replayer.statistics.charts())
    print(
        *summary["notes"],
        results.headline(summary),
        f"the report is {out / 'report.html'}",
        sep="\n",
    )
    if stop:
        raise stop
    if not summary["frames_processed"]:
        raise PansrError(f"no frame on {topics.image} was processed")
    if matcher and "frames_scored" not in summary:
        raise PansrError(f"no frame of the bag has labels in {truth}")
    results.check_limits(summary, limits)
