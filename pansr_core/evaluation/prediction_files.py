"""A folder of predicted PNGs, of either LaRS track."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from pansr_core.data.panoptic_png import read_colour_runs, read_panoptic_png
from pansr_core.data.predictions import with_confidences
from pansr_core.errors import PansrError
from pansr_core.evaluation.semantic import IGNORED
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import Labels
from pansr_core.support.files import atomic

# Obstacle, water and sky as R + 256 * G + 65536 * B: the test server's colours, or grey 0, 1 and 2.
_SERVER_COLOURS = (0x25C3F7, 0xE0A729, 0xA44B5A)
_GREYS = (0, 0x010101, 0x020202)


class PredictionFiles:
    """`folder` holds <stem>.png, or a folder panoptic/ that does."""

    def __init__(self, folder: Path, stems: list[str]) -> None:
        self.folder = folder / "panoptic" if (folder / "panoptic").is_dir() else folder
        self._paths = {stem: self.folder / f"{stem}.png" for stem in stems}
        missing = [path.name for path in self._paths.values() if not path.is_file()]
        if missing:
            raise PansrError(
                f"{self.folder} lacks {len(missing)} of {len(stems)} predictions: "
                + ", ".join(missing[:5])
            )
        self._palette = self._find_palette()
        self.is_panoptic = self._palette is None

    def _find_palette(self) -> tuple[int, ...] | None:
        """Of the semantic track; None for panoptic predictions."""
        for path in self._paths.values():
            # Black says nothing: it is void in one track and an obstacle in the other.
            colours = set(read_colour_runs(path).colours.tolist()) - {0}
            for palette in (_SERVER_COLOURS, _GREYS):
                if colours & set(palette):
                    return palette
            if colours:
                break
        return None

    def read(
        self, stem: str, size: tuple[int, ...], classes: tuple[Category, ...]
    ) -> Labels | np.ndarray:
        """Panoptic labels, or a semantic [H, W] uint8 array, resized to `size` (height, width)."""
        path = self._paths[stem]
        if self._palette:
            runs = read_colour_runs(path)
            labels = {colour: label for label, colour in enumerate(self._palette)}
            table = [labels.get(colour, IGNORED) for colour in runs.colours.tolist()]
            return _resized(runs.painted(np.array(table, np.uint8)), size)
        indices, segments = read_panoptic_png(path)
        if unknown := {segment.category_id for segment in segments} - {c.id for c in classes}:
            raise PansrError(
                f"{path} has the red value {min(unknown)}, which is no class id of the split; "
                "--model scores a model that has other classes"
            )
        return Labels(_resized(indices, size), with_confidences(segments, path))

    def pack(self, path: Path) -> None:
        """For the test server."""
        if self._palette == _GREYS:
            raise PansrError(
                "the test server takes semantic predictions in its colours, not as 0, 1 and 2"
            )
        with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
            for file in self._paths.values():
                archive.write(file, file.name)


def _resized(labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    if labels.shape == size:
        return labels
    rows = _nearest_pixels(labels.shape[0], size[0])
    columns = _nearest_pixels(labels.shape[1], size[1])
    return labels[rows].take(columns, axis=1)


def _nearest_pixels(old_length: int, new_length: int) -> np.ndarray:
    """The official evaluator's nearest pixel is Pillow's."""
    places = Image.fromarray(np.arange(old_length, dtype=np.int32)[None])
    return np.asarray(places.resize((new_length, 1), Image.Resampling.NEAREST))[0]
