"""One whole replay: from a bag and the node's parameters to a folder of results."""

from pathlib import Path
from typing import Any, NamedTuple

from pansr_core.bags.frames import Selection
from pansr_core.bags.reader import Bag, open_bag, storage_files
from pansr_core.bags.topics import Topics, topics_for, unused_range_topics
from pansr_core.errors import PansrError
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.replay.recorder import recorded_files, video_names
from pansr_core.replay.replayer import Replayer
from pansr_core.replay.truth import TruthMatcher
from pansr_core.report import results, trip_page
from pansr_core.support.interruption import deferred_signals
from pansr_core.support.progress import console
from pansr_core.support.results import refuse_inputs, staged_results


class ReplayOptions(NamedTuple):
    topics: Topics
    selection: Selection
    use_sim_time: bool
    is_realtime: bool
    truth: Path | None
    earlier: dict[str, Any] | None  # a summary to compare with
    overwrite: bool


def replay_bag(
    path: Path, out: Path, parameters: NodeParameters, options: ReplayOptions
) -> dict[str, Any]:
    """Returns the summary. What was done before an error or Ctrl-C is reported too."""
    names = [*recorded_files(parameters.shared.cameras), *results.FILES]
    refuse_inputs(out, names, storage_files(path))
    with open_bag(path) as bag:
        cameras = topics_for(bag.kinds, parameters, options.topics)
        start_ns, end_ns = options.selection.span_ns(bag)
        if start_ns > end_ns:
            length_s = (bag.end_ns - bag.start_ns) / 1e9
            raise PansrError(f"--start is after --end or after the bag's {length_s:.1f} s")
        with staged_results(out, names, storage_files(path), options.overwrite) as staging:
            return _replay(bag, path, staging, cameras, parameters, options)


def _replay(
    bag: Bag,
    path: Path,
    out: Path,
    cameras: dict[str, Topics],
    parameters: NodeParameters,
    options: ReplayOptions,
) -> dict[str, Any]:
    replayer = Replayer(
        bag, cameras, parameters, options.selection, options.use_sim_time, options.is_realtime
    )
    predictor = replayer.pipeline.predictor
    matcher = TruthMatcher(options.truth, predictor.card.classes) if options.truth else None
    read = dict.fromkeys(topic for topics in cameras.values() for topic in topics if topic)
    console.print(f"model {predictor.summary()}, reading {', '.join(read)}")
    stop: BaseException | None = None
    try:
        with deferred_signals() as signals:
            replayer.run(out, matcher, signals)
    except (KeyboardInterrupt, PansrError) as error:
        stop = error

    first = next(iter(cameras.values()))
    summary = {
        "input": str(path),
        "model": predictor.summary(),
        "topics": first._asdict(),
        "cameras": {name: topics._asdict() for name, topics in cameras.items()},
        "parameters": parameters.values,
        **replayer.statistics.summary(),
    }
    absent = [name for name in parameters.cameras if name not in cameras]
    notes = summary["notes"]
    notes += [f"the bag has nothing from the camera {name}" for name in absent]
    notes += unused_range_topics(bag.kinds, options.topics, first)
    notes += bag.losses
    if stop:
        notes.append(f"stopped early: {str(stop) or 'interrupted'}")
    if matcher and matcher.evaluator.total.counts:
        summary |= matcher.evaluator.summary()
    worst = matcher.evaluator.worst_frames() if matcher else []
    variables = trip_page.trip_variables(replayer.statistics.trip(video_names(cameras)))
    results.write_results(out, summary, options.earlier, worst, trip_page.TEMPLATE, **variables)
    print(*notes, results.headline(summary), sep="\n")

    if stop:
        raise stop
    if not summary["frames_processed"]:
        images = ", ".join(topics.image or "" for topics in cameras.values())
        raise PansrError(f"no frame on {images} was processed")
    if matcher and "frames_scored" not in summary:
        raise PansrError(f"no frame of the bag has labels in {options.truth}")
    return summary
