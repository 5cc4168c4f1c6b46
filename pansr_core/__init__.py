"""PanSR panoptic segmentation for boats. Nothing in this package imports ROS."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pansr_core.inference.predictor import Predictor

__all__ = ["Predictor"]

# Page faults on fresh 100 MB feature maps cost more than the arithmetic between convolutions.
# torch reads this at its first allocation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def __getattr__(name: str) -> Any:
    # Lazy, so that `pansr --help` does not wait for torch.
    if name == "Predictor":
        from pansr_core.inference.predictor import Predictor

        return Predictor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
