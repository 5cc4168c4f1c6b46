"""The files that hold one frame's prediction."""

import json
from pathlib import Path

from pansr_core.data.footage import Still
from pansr_core.data.panoptic_png import write_panoptic_png
from pansr_core.labels import instance_number, labels_of
from pansr_core.overlay import draw_overlay
from pansr_core.pictures import write_picture
from pansr_core.segmentation import Segmentation

FOLDERS = ("panoptic", "overlays", "detections")


def write_prediction(out: Path, still: Still, segmentation: Segmentation) -> None:
    panoptic, overlays, detections = (out / folder for folder in FOLDERS)
    write_panoptic_png(panoptic / f"{still.name}.png", labels_of(segmentation))
    write_picture(overlays / f"{still.name}.jpg", draw_overlay(still.rgb, segmentation))
    obstacles = [
        {
            "instance": instance_number(obstacle),
            "class_id": obstacle.category.id,
            "class_name": obstacle.category.name,
            "confidence": round(obstacle.confidence, 4),
            "box_xyxy": [round(edge, 2) for edge in obstacle.box_xyxy],
            "area_px": obstacle.area_px,
            "waterline_xy": obstacle.waterline_xy,
        }
        for obstacle in segmentation.obstacles
    ]
    height, width = segmentation.panoptic.shape
    content = {
        "source": str(still.source),
        "width": width,
        "height": height,
        "obstacles": obstacles,
    }
    detections.mkdir(exist_ok=True)
    (detections / f"{still.name}.json").write_text(json.dumps(content) + "\n")
