"""YOLO's text files, as Ultralytics, Roboflow, CVAT and Label Studio lay them out."""

from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pansr_core.data.coco_instances import polygon_points
from pansr_core.data.entry import Annotations, DeclaredClass, Entry, Shape, entry_names
from pansr_core.data.picture_finder import (
    PictureFinder,
    files_under,
    listed_path,
    subset_of,
)
from pansr_core.errors import PansrError
from pansr_core.support.pictures import picture_suffixes
from pansr_core.support.settings import parse_yaml

_NAME_LISTS = ("classes.txt", "obj.names")
_NOT_LABELS = ("classes", "train", "val", "valid", "validation", "test", "readme")
_MOST_FRACTION = 2  # a coordinate beyond it is in pixels


class YoloSet(NamedTuple):
    file: Path  # that names the classes
    classes: tuple[DeclaredClass, ...]
    settings: dict[str, Any]

    def subsets(self) -> dict[str, list[str]]:
        """Where each subset's pictures are said to be. Without a word on that, it is all one."""
        places: dict[str, list[str]] = {}
        for key, value in self.settings.items():
            is_subset = subset_of(str(key)) or str(key) == "default"
            if is_subset and value and str(key).isalpha():
                listed = value if isinstance(value, list) else [value]
                places.setdefault(subset_of(key), []).extend(map(str, listed))
        # Roboflow names all three, even those without a picture.
        if "roboflow" in self.settings and not _resolve(self, places.get("val", ["."])[0]).exists():
            del places["val"]
        if places:
            return places
        root = self.file.parent
        for folder in sorted([*root.glob("labels/*/"), *root.glob("*/labels/")]):
            place = str(folder.relative_to(root))
            if subset_of(place) and folder.is_dir():
                places.setdefault(subset_of(place), []).append(place)
        return places or {"": ["."]}


def find_yolo_set(path: Path) -> YoloSet | None:
    """`path` is the data set's folder, or its YAML file."""
    files = [path] if path.is_file() else sorted(path.glob("[!.]*.y*ml"))
    found = []
    for file in files:
        settings = parse_yaml(file.read_bytes(), file) if file.suffix in (".yaml", ".yml") else None
        names = settings.get("names") if isinstance(settings, dict) else None
        if isinstance(settings, dict) and isinstance(names, list | dict):
            found.append(YoloSet(file, _classes(names, file), settings))
    if len(found) > 1:
        raise PansrError(f"{found[0].file} and {found[1].file} both name classes: give one of them")
    if found:
        return found[0]
    for file in (path / name for name in _NAME_LISTS):
        if file.is_file():
            return YoloSet(file, _classes(_text(file).rstrip().splitlines(), file), {})
    return None


def _classes(names: list[Any] | dict[Any, Any], file: Path) -> tuple[DeclaredClass, ...]:
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    try:
        return tuple(DeclaredClass(int(id), str(name).strip()) for id, name in numbered)
    except (ValueError, TypeError):
        raise PansrError(f"{file}: `names` must be a list, or `number: name` lines") from None


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def read_yolo(yolo: YoloSet, subset: str) -> Annotations:
    root = yolo.file.parent
    finder = PictureFinder(root, subset)
    pairs: dict[Path, Path] = {}  # pictures by their label files
    for place in yolo.subsets()[subset]:
        found = _resolve(yolo, place)
        if found.is_file():
            lines = filter(None, map(str.strip, _text(found).splitlines()))
            pictures = [_resolve(yolo, line, found.parent) for line in lines]
        elif found.is_dir() or _label_path(found).is_dir():
            pictures = files_under(found, picture_suffixes())
            # Those whose picture is not there must be found elsewhere, or named as missing.
            for label_file in label_files(_label_path(found)):
                pairs[label_file] = root / "images" / f"{label_file.stem}.jpg"
        else:
            raise PansrError(f"{yolo.file} names {place}, which does not exist")
        for picture in pictures:
            pairs[_label_file(picture)] = picture
    files = [PurePosixPath(*label_file.parts[-3:]) for label_file in pairs]
    entries = []
    for (label_file, picture), name in zip(pairs.items(), entry_names(files), strict=True):
        if not picture.is_file():
            elsewhere = finder.find(PurePosixPath(picture.name))
            picture = elsewhere if elsewhere.is_file() else picture
        entries.append(read_label_file(label_file, yolo)._replace(name=name, picture=picture))
    return Annotations(yolo.classes, entries)


def label_files(folder: Path) -> list[Path]:
    files = files_under(folder, (".txt",))
    return [file for file in files if file.name.lower().partition(".")[0] not in _NOT_LABELS]


def _resolve(yolo: YoloSet, place: str, here: Path | None = None) -> Path:
    """Exports carry paths such as ../train/images, or those of the machine that they came from."""
    root = yolo.file.parent
    listed = listed_path(place)
    parts = [part for part in listed.parts if part not in ("/", "..")]
    stated_root = root / listed_path(str(yolo.settings.get("path") or "."))
    # The folder that was given comes first: a copied data set still names the original.
    candidates = [root.joinpath(*parts), (here or root) / listed, stated_root / listed]
    endings = ["/".join(parts[start:]) for start in range(1, len(parts))]
    subset = subset_of(endings[-2] if len(endings) > 1 else place)
    candidates += [root / ending for ending in endings if subset_of(ending) or not subset]
    for candidate in candidates:
        is_picture = candidate.suffix.lower() in picture_suffixes()
        labels = _label_file(candidate) if is_picture else _label_path(candidate)
        if candidate.exists() or labels.exists():
            return candidate
    return candidates[0]


def _label_path(path: Path) -> Path:
    """YOLO's rule: the last `images` in the path becomes `labels`."""
    parts = list(path.parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    swapped = Path(*parts)
    return swapped if swapped.exists() else path


def _label_file(picture: Path) -> Path:
    return _label_path(picture.with_suffix(".txt"))


def read_label_file(path: Path, yolo: YoloSet) -> Entry:
    """Its shapes are in fractions of the picture. The entry's picture is left to the caller."""
    class_ids = {declared.id for declared in yolo.classes}
    shapes = []
    problems = []
    for number, line in enumerate(_text(path).splitlines() if path.is_file() else [], 1):
        try:
            if line.strip():
                shapes.append(_shape(line, class_ids, "kpt_shape" in yolo.settings))
        except ValueError as error:
            problems.append(f"{path}, line {number}: {error}")
    entry = Entry(path.stem, path, path, shapes=tuple(shapes), problems=tuple(problems))
    return entry._replace(canvas=(1, 1), is_stretched=True)


def _shape(line: str, class_ids: set[int], has_key_points: bool) -> Shape:
    class_id, *numbers = map(float, line.split())
    if class_id not in class_ids:
        raise ValueError(f"class {class_id:g} is not among the {len(class_ids)} that are named")
    if len(numbers) < 4:
        raise ValueError("expected a class and then a box or a polygon")
    is_box = len(numbers) <= 5 or has_key_points  # a fifth number is a confidence
    points = polygon_points(numbers[:4] if is_box else numbers)
    if not abs(points).max() <= _MOST_FRACTION:
        raise ValueError("coordinates must be fractions of the picture, from 0 to 1")
    if not is_box:
        return Shape(int(class_id), polygons=(points,))
    centre, size = points
    return Shape(int(class_id), box_xyxy=(*(centre - size / 2), *(centre + size / 2)))
