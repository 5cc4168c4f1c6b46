"""What a checkpoint says about itself."""

from typing import NamedTuple

from pydantic import Field

from pansr_core.model.architectures import NetworkConfig
from pansr_core.model.contract import MergeRules, Network
from pansr_core.structures.classes import Category
from pansr_core.structures.model_options import SHORT_SIDE_RANGE
from pansr_core.support.settings import Settings


class ModelCard(Settings):
    name: str
    network: NetworkConfig
    classes: tuple[Category, ...] = Field(min_length=1)  # class k has logit k + 1
    short_side: int = Field(ge=SHORT_SIDE_RANGE[0], le=SHORT_SIDE_RANGE[1])
    min_confidence: float = Field(0.0, ge=0, le=1)
    nms_iou: float = Field(0.75, gt=0, le=1)
    training_data: str = ""
    accuracy: dict[str, float] = Field(default_factory=dict)
    accuracy_source: str = ""  # measured by whom, on what

    def merge_rules(self) -> MergeRules:
        return MergeRules(self.classes, self.network, self.min_confidence, self.nms_iou)

    def summary(self) -> str:
        if not self.accuracy:
            return f"{self.name} (accuracy not measured)"
        figures = ", ".join(f"{name} {value:.1f}" for name, value in self.accuracy.items())
        return f"{self.name} ({figures}; {self.accuracy_source})"


class Checkpoint(NamedTuple):
    card: ModelCard
    network: Network
