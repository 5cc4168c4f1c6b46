"""The files that hold one frame's prediction."""

import json
from pathlib import Path
from typing import Any

from pansr_core.data.footage import NamedFrame
from pansr_core.data.panoptic_png import write_panoptic_png
from pansr_core.drawing.overlay import draw_overlay
from pansr_core.errors import PansrError
from pansr_core.navigation.colour.classifier import buoy_colours
from pansr_core.structures.labels import Segment, instance_number, labels_of, lars_segment
from pansr_core.structures.segmentation import Obstacle, Segmentation
from pansr_core.support.pictures import write_picture

LABEL_FOLDERS = ("panoptic", "detections")
FOLDERS = (*LABEL_FOLDERS, "overlays")


def write_prediction(out: Path, frame: NamedFrame, segmentation: Segmentation) -> None:
    write_labels(out, frame, segmentation)
    write_picture(out / "overlays" / f"{frame.name}.jpg", draw_overlay(frame.rgb, segmentation))


def write_labels(out: Path, frame: NamedFrame, segmentation: Segmentation) -> None:
    detections = out / "detections"
    write_panoptic_png(out / "panoptic" / f"{frame.name}.png", labels_of(segmentation))
    colours = buoy_colours(frame.rgb, segmentation.panoptic, segmentation.obstacles)
    obstacles = list(map(_detection, segmentation.obstacles, colours.names, colours.confidences))
    height, width = segmentation.panoptic.shape
    content = {
        "source": str(frame.source),
        "width": width,
        "height": height,
        "obstacles": obstacles,
    }
    detections.mkdir(exist_ok=True)
    (detections / f"{frame.name}.json").write_text(json.dumps(content) + "\n")


def _detection(obstacle: Obstacle, colour: str, colour_confidence: float) -> dict[str, Any]:
    return {
        "instance": instance_number(obstacle),
        "class_id": obstacle.category.id,
        "class_name": obstacle.category.name,
        "confidence": round(obstacle.confidence, 4),
        "box_xyxy": [round(edge, 2) for edge in obstacle.box_xyxy],
        "area_px": obstacle.area_px,
        "waterline_xy": obstacle.waterline_xy,
        "colour": colour or None,
        "colour_confidence": round(float(colour_confidence), 4) if colour else None,
    }


def with_confidences(segments: tuple[Segment, ...], panoptic: Path) -> tuple[Segment, ...]:
    """From the detections that were written with this PNG, if there are any."""
    path = panoptic.parent.parent / "detections" / f"{panoptic.stem}.json"
    try:
        found = json.loads(path.read_bytes())["obstacles"] if path.is_file() else []
        known = {
            lars_segment(o["class_id"], o["instance"] or 0).id: float(o["confidence"])
            for o in found
        }
    except (ValueError, KeyError, TypeError) as error:
        raise PansrError(f"{path} is not a file of detections: {error!r}") from None
    return tuple(segment._replace(confidence=known.get(segment.id, 1)) for segment in segments)
