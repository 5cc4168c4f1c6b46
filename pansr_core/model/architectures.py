"""The table of architectures. All other code reaches them through these functions."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from pansr_core.model.contract import MergeRules, Network, Prediction
from pansr_core.model.max_deeplab import merge as max_deeplab
from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
from pansr_core.model.max_deeplab.network import MaXDeepLab
from pansr_core.model.pansr import merge as pansr
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.network import PanSR
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.settings import Settings, unknown_name


class _Architecture(NamedTuple):
    config: type[Settings]
    network: Callable[[Any, int, bool], Network]
    merge: Callable[..., Segmentation]


_ARCHITECTURES = {
    "pansr": _Architecture(PanSRConfig, PanSR, pansr.merge),
    "max_deeplab": _Architecture(MaXDeepLabConfig, MaXDeepLab, max_deeplab.merge),
}


def _parse(values: Any) -> Any:
    if isinstance(values, Settings):
        return values
    name = str(values.get("architecture", "pansr")) if isinstance(values, dict) else "pansr"
    if name not in _ARCHITECTURES:
        raise ValueError(f"architecture: {unknown_name(name, list(_ARCHITECTURES))}")
    return _ARCHITECTURES[name].config.model_validate(values)


NetworkConfig = Annotated[PanSRConfig | MaXDeepLabConfig, BeforeValidator(_parse)]
DEFAULT_NETWORK = PanSRConfig()


def build_network(config: NetworkConfig, classes: int, pretrained: bool = False) -> Network:
    return _ARCHITECTURES[config.architecture].network(config, classes, pretrained)


def merge(
    prediction: Prediction,
    rules: MergeRules,
    input_size: tuple[int, int],
    output_size: tuple[int, int],
) -> Segmentation:
    """Merges the first picture of a batch. `input_size` excludes the padding."""
    return _ARCHITECTURES[rules.network.architecture].merge(
        prediction, rules, input_size, output_size
    )
