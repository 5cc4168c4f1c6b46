"""Which frames to label, and which of them to hold out for validation."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pansr_core.errors import PansrError
from pansr_core.labelling.inputs import InputFrame
from pansr_core.labelling.variety import are_twins, distances, is_blank, pick_varied, thumbnail

_CANDIDATES_PER_FRAME = 3  # how many the model sees for each one that is chosen
_LEAST_CANDIDATES = 60
_SHORTLIST_PER_CANDIDATE = 8
_VAL_SHARE = 0.2
_LEAST_FRAMES_TO_CUT = 5  # a recording with fewer is not cut in two
_GAP_SHARE = 0.1  # of a recording, that is left out before its val frames
_LONGEST_GAP = 150  # frames
# In grey levels between thumbnails.
_SCENE_CHANGE = 35
_ENOUGH_DISTANCE = 15


class Candidate(NamedTuple):
    number: int  # its place in the stream
    name: str
    source: str
    recording: int  # a bag, a video, or the pictures of one folder
    scene: int  # the same for frames that follow on from each other
    thumbnail: np.ndarray
    subset: str = "train"


def choose_candidates(
    frames: Iterable[tuple[int, InputFrame]], count: int | None
) -> list[Candidate]:
    """Varied frames for the model to look at, in their order, each with its subset."""
    most = max(_CANDIDATES_PER_FRAME * count, _LEAST_CANDIDATES) if count else None
    shortlist, lengths = _shortlist(frames, most * _SHORTLIST_PER_CANDIDATE if most else None)
    if not lengths:
        raise PansrError("no frame could be read")
    thumbnails = np.array([candidate.thumbnail for candidate in shortlist])
    picked = pick_varied(thumbnails, most or len(shortlist), np.ones(len(shortlist)))
    candidates = _with_subsets([shortlist[place] for place in sorted(picked)], lengths)
    if {candidate.subset for candidate in candidates} != {"train", "val"}:
        raise PansrError(
            f"the {lengths.total()} frame(s) are too few or too alike to make a train and a val "
            "split: add footage"
        )
    return candidates


def choose_frames(
    candidates: list[Candidate], doubts: list[float], count: int | None
) -> list[Candidate]:
    """`count` of them, in their order: the most doubtful, unless they are like one chosen."""
    count = count or len(candidates)
    available = Counter(candidate.subset for candidate in candidates)
    val_count = max(round(_VAL_SHARE * count), count - available["train"], 1)
    val_count = min(val_count, available["val"])
    ranks = np.argsort(np.argsort(doubts)) + 1
    chosen = []
    for subset, quota in (("train", count - val_count), ("val", val_count)):
        places = [place for place, one in enumerate(candidates) if one.subset == subset]
        thumbnails = np.array([candidates[place].thumbnail for place in places])
        picked = pick_varied(thumbnails, quota, ranks[places], _ENOUGH_DISTANCE)
        chosen += [places[place] for place in picked]
    return [candidates[place] for place in sorted(chosen)]


def file_stems(candidates: list[Candidate]) -> list[str]:
    """Unique, and safe in any tool. The subset comes first, so that it survives an export."""
    stems = []
    taken = set()
    for candidate in candidates:
        plain = re.sub(r"[^A-Za-z0-9-]+", "_", candidate.name)[-80:]
        stem = f"{candidate.subset}_{plain}"
        while stem.casefold() in taken:
            stem += f"_{candidate.number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def _shortlist(
    frames: Iterable[tuple[int, InputFrame]], most: int | None
) -> tuple[list[Candidate], Counter[int]]:
    """At most `most`, spread over the stream; and each recording's number of frames."""
    shortlist: list[Candidate] = []
    lengths: Counter[int] = Counter()
    recordings: dict[object, int] = {}
    previous: Candidate | None = None
    last_distinct = None
    distinct = 0
    stride = 1
    for number, frame in frames:
        small = thumbnail(frame.rgb)
        whole = frame.source.parent if frame.is_still else frame.source
        recording = recordings.setdefault(whole, len(recordings))
        lengths[recording] += 1
        scene = previous.scene if previous else 0
        is_continued = previous and previous.recording == recording and not frame.is_still
        if previous and not is_continued and distances(previous.thumbnail, small) > _SCENE_CHANGE:
            scene += 1
        previous = Candidate(number, frame.name, str(frame.source), recording, scene, small)
        if is_blank(small) or (last_distinct is not None and are_twins(last_distinct, small)):
            continue
        last_distinct = small
        if distinct % stride == 0:
            shortlist.append(previous)
        distinct += 1
        if most and len(shortlist) > most:
            shortlist = shortlist[::2]
            stride *= 2
    return shortlist, lengths


def _with_subsets(candidates: list[Candidate], lengths: Counter[int]) -> list[Candidate]:
    """The end of each recording is val, and its neighbours are left out."""
    groups = []
    short_recordings: list[Candidate] = []
    for _, members in itertools.groupby(candidates, lambda candidate: candidate.recording):
        group = list(members)
        if len(group) >= _LEAST_FRAMES_TO_CUT:
            groups.append(group)
        else:
            short_recordings += group
    if len(short_recordings) >= _LEAST_FRAMES_TO_CUT or not groups:
        groups.append(short_recordings)
    val_numbers = set()
    neighbours: set[tuple[int, int]] = set()
    for group in groups:
        for held_out in group[len(group) - math.ceil(_VAL_SHARE * len(group)) :]:
            val_numbers.add(held_out.number)
            gap = min(math.ceil(_GAP_SHARE * lengths[held_out.recording]), _LONGEST_GAP)
            near = range(held_out.number - gap, held_out.number + gap + 1)
            neighbours.update((held_out.scene, number) for number in near)
    kept = []
    for candidate in candidates:
        if candidate.number in val_numbers:
            kept.append(candidate._replace(subset="val"))
        elif (candidate.scene, candidate.number) not in neighbours:
            kept.append(candidate)
    return kept
