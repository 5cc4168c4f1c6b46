import json

import pytest
from seeded import PARITY

from pansr_core.classes import LARS_CLASSES
from pansr_core.data.panoptic_png import read_panoptic_png
from pansr_core.evaluation.panoptic_quality import PanopticQuality
from pansr_core.labels import Segment

FOLDER = PARITY / "evaluation"


def test_equals_the_official_evaluator():
    quality = PanopticQuality(LARS_CLASSES)
    content = json.loads((FOLDER / "truth" / "panoptic_annotations.json").read_text())
    for annotation in content["annotations"]:
        name, entries = annotation["file_name"], annotation["segments_info"]
        segments = tuple(Segment(s["id"], s["category_id"], s["iscrowd"]) for s in entries)
        truth = read_panoptic_png(FOLDER / "truth" / "panoptic_masks" / name, segments)
        quality.add(truth, read_panoptic_png(FOLDER / "predictions" / "panoptic" / name))
    official = json.loads((FOLDER / "official_panoptic.json").read_text())
    summary = quality.summary()
    assert len(summary) == 18
    assert summary == pytest.approx({name: official[name] for name in summary}, abs=1e-6)
