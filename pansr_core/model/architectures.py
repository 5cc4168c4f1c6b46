"""The table of architectures. All other code reaches them through these functions."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, SerializeAsAny

from pansr_core.model.contract import ArchitectureConfig, MergeRules, Network, Prediction
from pansr_core.model.max_deeplab import merge as max_deeplab
from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
from pansr_core.model.max_deeplab.network import MaXDeepLab
from pansr_core.model.pansr import merge as pansr
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.network import PanSR
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.settings import unknown_name

Size = tuple[int, int]  # height and width in pixels


class Architecture(NamedTuple):
    config: type[ArchitectureConfig]
    network: Callable[[Any, int, bool], Network]
    merge: Callable[[Prediction, MergeRules, Size, Size], Segmentation]


ARCHITECTURES = {
    "pansr": Architecture(PanSRConfig, PanSR, pansr.merge),
    "max_deeplab": Architecture(MaXDeepLabConfig, MaXDeepLab, max_deeplab.merge),
}
DEFAULT_NETWORK = PanSRConfig()


def _parse(values: Any) -> Any:
    if isinstance(values, ArchitectureConfig):
        return values
    name = DEFAULT_NETWORK.architecture
    if isinstance(values, dict):
        name = values.get("architecture", name)
    if str(name) not in ARCHITECTURES:
        raise ValueError(f"architecture: {unknown_name(str(name), list(ARCHITECTURES))}")
    return ARCHITECTURES[name].config.model_validate(values)


# The type of a settings field that holds any architecture's configuration.
NetworkConfig = Annotated[SerializeAsAny[ArchitectureConfig], BeforeValidator(_parse)]


def build_network(config: ArchitectureConfig, classes: int, pretrained: bool = False) -> Network:
    """With `pretrained`, the backbone starts from its ImageNet weights."""
    return ARCHITECTURES[config.architecture].network(config, classes, pretrained)


def merge(
    prediction: Prediction, rules: MergeRules, input_size: Size, output_size: Size
) -> Segmentation:
    """Merges the first picture of a batch. `input_size` excludes the padding."""
    architecture = ARCHITECTURES[rules.network.architecture]
    return architecture.merge(prediction, rules, input_size, output_size)
