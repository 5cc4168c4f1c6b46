"""Where a split's files are, in the ways that LaRS, COCO and Cityscapes get unpacked."""

from pathlib import Path

from pansr_core.errors import PansrError

ANNOTATIONS = "panoptic_annotations.json"
_ARCHIVES = ("images", "annotations")  # how the names of LaRS's archives end


def lars_part(folder: Path, name: str) -> Path:
    """`name` in the split `folder`, or in that split of an archive that was unpacked beside it."""
    if (folder / name).exists():
        return folder / name
    split = folder.resolve()
    is_in_archive = split.parent.name.endswith(_ARCHIVES)
    root = split.parent.parent if is_in_archive else split.parent
    archives = [path for ending in _ARCHIVES for path in root.glob(f"*{ending}")]
    beside = [archive / split.name / name for archive in archives]
    return min(filter(Path.exists, beside), default=folder / name)


def annotation_file(split: Path) -> Path | None:
    """`split` is a folder in the LaRS layout, or a file of labels itself."""
    if split.is_file():
        return split
    files = (lars_part(split, name) for name in (ANNOTATIONS, "mmdet_annotations.json"))
    return next(filter(Path.is_file, files), None)


def mask_folder(annotations: Path) -> Path:
    """COCO names it like the file."""
    named = annotations.with_suffix("")
    return named if named.is_dir() else lars_part(annotations.parent, "panoptic_masks")


def picture_folder(annotations: Path, picture: str) -> Path:
    """The folder near the annotation file that holds `picture`."""
    usual = lars_part(annotations.parent, "images")
    if (usual / picture).is_file():
        return usual
    here = annotations.resolve().parent
    masks = mask_folder(annotations).resolve()
    parents = [here, here / "images", here.parent, here.parent / "images"]
    near = {folder for parent in parents for folder in parent.glob("*")} - {masks}
    found = sorted(folder for folder in near if folder.is_dir() and (folder / picture).is_file())
    found = [folder for folder in found if folder.name in annotations.stem] or found
    if len(found) > 1:
        raise PansrError(
            f"{picture} is in both {found[0]} and {found[1]}: put the pictures of "
            f"{annotations.name} in {annotations.parent / 'images'}"
        )
    return found[0] if found else usual


def cityscapes_folders(split: Path) -> tuple[Path, Path] | None:
    """Those of the pictures and of the labels, for ROOT, ROOT/val or ROOT/gtFine/val."""
    split = split.resolve()
    places = [(split, ""), (split.parent, split.name)]
    if split.parent.name in ("gtFine", "leftImg8bit"):
        places.append((split.parent.parent, split.name))
    for root, name in places:
        if (root / "gtFine" / name).is_dir():
            return root / "leftImg8bit" / name, root / "gtFine" / name
    return None


def listed_stems(split: Path) -> list[str]:
    """Those in LaRS's image_list.txt, if there is one."""
    path = lars_part(split, "image_list.txt")
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    stems = filter(None, map(str.strip, lines))
    return list(dict.fromkeys(stems))


def has_labels(split: Path) -> bool:
    """In one of these layouts."""
    return bool(annotation_file(split) or cityscapes_folders(split))


def find_split(root: Path, name: str) -> Path:
    """The split `train` or `val` of a data set. Of a tool's export, it need not exist."""
    if has_labels(root / name):
        return root / name
    files = _panoptic_files(root, name)
    if len(files) > 1:
        raise PansrError(f"{files[0]} and {files[1]} may both be the {name} split: move one away")
    # A lone file is cut in two, like any export without a val split.
    if _panoptic_files(root, "train") and _panoptic_files(root, "val") and files:
        return files[0]
    return root / name


def _panoptic_files(root: Path, name: str) -> list[Path]:
    pattern = f"*panoptic*{name}*.json"
    return sorted([*root.glob(pattern), *root.glob(f"annotations/{pattern}")])
