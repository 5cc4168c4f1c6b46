"""Outlines boxes with SAM 2, and puts the outlines into a model's labels."""

from collections.abc import Iterator

import numpy as np
import torch

from pansr_core.errors import PansrError, require
from pansr_core.labelling.boxes import Box
from pansr_core.labelling.model_labels import box_window, void_water
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import Labels, lars_segment

_BOXES_AT_ONCE = 8  # each gets a mask of the picture's size
_LEAST_QUALITY = 0.5  # SAM's own estimate of a mask's IoU
_LEAST_FILL = 0.1  # of its box
_MOST_BOXED_SHARE = 0.3  # a model's obstacle with more of it in boxes is one of the boxed


class Outliner:
    def __init__(self, name: str, device: torch.device) -> None:
        transformers = require("transformers", "--boxes")
        transformers.logging.set_verbosity_error()  # it remarks on the unused video weights
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.Sam2Processor.from_pretrained(name)
            model, loading = transformers.Sam2Model.from_pretrained(
                name, use_safetensors=True, output_loading_info=True
            )
        except Exception as error:  # the Hub client passes on the errors of several HTTP libraries
            raise PansrError(
                f"could not load the SAM 2 model {name} ({type(error).__name__}). Check the name "
                "and the network, or give --sam a folder with a copy of it"
            ) from None
        if loading["missing_keys"]:
            raise PansrError(f"{name} is not a SAM 2 model")
        self._model = model.to(device).eval()
        self._device = device

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray, boxes: list[Box]) -> Iterator[np.ndarray | None]:
        """For each box, the bool mask of its `box_window`, or None where SAM 2 is unsure."""
        if not boxes:
            return
        prompts = [[list(box.xyxy) for box in boxes]]
        inputs = self._processor(
            images=rgb, input_boxes=prompts, input_data_format="channels_last", return_tensors="pt"
        ).to(self._device)
        embeddings = self._model.get_image_embeddings(inputs["pixel_values"])
        for start in range(0, len(boxes), _BOXES_AT_ONCE):
            part = slice(start, start + _BOXES_AT_ONCE)
            outputs = self._model(
                image_embeddings=embeddings,
                input_boxes=inputs["input_boxes"][:, part],
                multimask_output=False,
            )
            (masks,) = self._processor.post_process_masks(outputs.pred_masks, [rgb.shape[:2]])
            qualities = outputs.iou_scores.flatten().tolist()
            for box, whole, quality in zip(boxes[part], masks, qualities, strict=True):
                mask = whole[0][box_window(box.xyxy)].cpu().numpy().copy()
                yield mask if quality >= _LEAST_QUALITY and mask.mean() >= _LEAST_FILL else None


def with_outlines(
    labels: Labels, boxes: list[Box], masks: list[np.ndarray | None], classes: tuple[Category, ...]
) -> Labels:
    """The boxes replace the model's obstacles there. Nothing inside a box is water."""
    result = Labels(labels.indices.copy(), labels.segments)
    indices = result.indices
    is_boxed = np.zeros(indices.shape, bool)
    for box, mask in zip(boxes, masks, strict=True):
        window = box_window(box.xyxy)
        is_boxed[window] = True
        void_water(result, window, classes)
        if mask is None:
            indices[window] = 0
    thing_ids = {category.id for category in classes if category.is_thing}
    for number, window in labels.windows_of(thing_ids).items():
        is_its = labels.indices[window] == number
        if is_boxed[window][is_its].mean() > _MOST_BOXED_SHARE:
            indices[window][is_its] = 0

    segments = list(labels.segments)
    outlined = [(box, mask) for box, mask in zip(boxes, masks, strict=True) if mask is not None]
    for box, mask in sorted(outlined, key=lambda pair: -pair[1].size):  # small ones on top
        segments.append(lars_segment(box.category_id, instance=len(segments) + 1))
        indices[box_window(box.xyxy)][mask] = len(segments)
    return Labels(indices, tuple(segments))
