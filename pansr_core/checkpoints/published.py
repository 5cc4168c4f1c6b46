"""The PanSR authors' checkpoints: their two models, and their names for our tensors."""

import hashlib
import re
from pathlib import Path

import torch
from torch import Tensor

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.tensors import fill_network
from pansr_core.errors import PansrError
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.decoder import DecoderLayer
from pansr_core.structures.classes import LARS_CLASSES

REPOSITORIES = {
    "lars-r50": "lojzezust/pansr-lars-resnet50",
    "lars-swin-l": "lojzezust/pansr-lars-swinl",
}
# As the authors' README gives them. They give none for the files on the Hub.
_MD5 = {
    "pansr_lars_resnet50.pth": "c2554a5803c217c453bad78205ea4a3f",
    "pansr_lars_swin_l.pth": "e3948f8084d1bc33a180dce7a4122bf7",
}


def _card(name: str, network: PanSRConfig, quality: float) -> ModelCard:
    return ModelCard(
        name=name,
        network=network,
        classes=LARS_CLASSES,
        short_side=1024,
        training_data="LaRS train",
        accuracy={"PQ": quality},
        accuracy_source="the authors' figure for their published weights, LaRS test",
    )


RESNET_50 = _card("lars-r50", PanSRConfig(), 54.2)
SWIN_L = _card("lars-swin-l", PanSRConfig(backbone="swin_large", encoder_stride=4), 57.3)

_PIXELS = "sem_seg_head.pixel_decoder"
_QUERIES = "sem_seg_head.predictor"
_TOWERS = {
    "centre": ("center_tower", "center_logits"),
    "objectness": ("cls_tower", "cls_logits"),
    "regression": ("bbox_tower", "xyhw_pred"),
}
# Applied in turn to one of our names, these give the authors'.
_RENAMES = (
    (r"^backbone\.(conv|bn)1", r"backbone.stem.\g<1>1"),
    (r"^backbone\.layer(\d)", lambda found: f"backbone.res{int(found[1]) + 1}"),
    (r"\.bn(\d)", r".conv\1.norm"),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.norm"),
    (r"^backbone\.patches", "backbone.patch_embed.proj"),
    (r"^backbone\.patch_norm", "backbone.patch_embed.norm"),
    (r"^backbone\.stages\.(\d)", r"backbone.layers.\1.blocks"),
    (r"^backbone\.merges\.(\d)", r"backbone.layers.\1.downsample"),
    (r"^backbone\.norms\.", "backbone.norm"),
    (r"mlp\.0", "mlp.fc1"),
    (r"mlp\.3", "mlp.fc2"),
    (r"attention\.offsets", "attention.sampling_offsets"),
    (r"attention\.weights", "attention.attention_weights"),
    (r"attention\.values", "attention.value_proj"),
    (r"\.attention\.output", ".attention.output_proj"),
    (r"self_attention\.inputs\.", "self_attn.in_proj_"),
    (r"self_attention\.output", "self_attn.out_proj"),
    (r"self_attention_norm", "norm2"),
    (r"attention_norm", "norm1"),
    (r"feed_forward\.layers\.(\d)", lambda found: f"linear{int(found[1]) + 1}"),
    (r"^(encoder.*)feed_forward_norm", r"\1norm2"),
    (r"feed_forward_norm", "norm3"),
    (r"^(encoder.*)\.attention\.", r"\1.self_attn."),
    (r"\.attention\.", ".cross_attn."),
    (r"^encoder\.inputs\.(\d)\.conv", rf"{_PIXELS}.input_proj.\1.0"),
    (r"^encoder\.inputs\.(\d)\.norm", rf"{_PIXELS}.input_proj.\1.1"),
    (r"^encoder\.level_codes", f"{_PIXELS}.transformer.level_embed"),
    (r"^encoder\.", f"{_PIXELS}.transformer.encoder."),
    (r"^mask_features\.lateral(\.conv)?", f"{_PIXELS}.adapter_1"),
    (r"^mask_features\.blend(\.conv)?", f"{_PIXELS}.layer_1"),
    (r"^mask_features\.output", f"{_PIXELS}.mask_features"),
    (r"^stride_4", f"{_QUERIES}.input_mask_proj"),
    (r"(centre|objectness|regression)\.3", lambda found: _TOWERS[found[1]][1]),
    (
        r"(centre|objectness|regression)\.(\d)\.(conv|norm)",
        lambda found: f"{_TOWERS[found[1]][0]}.{3 * int(found[2]) + (found[3] == 'norm')}",
    ),
    (r"\.scale$", ".scale.scale"),
    (r"^proposals\.heads\.(\d)", lambda found: f"{_QUERIES}.ocp_module.heads.{4 - int(found[1])}"),
    (r"^thing_content\.0", f"{_QUERIES}.enc_output"),
    (r"^thing_content\.1", f"{_QUERIES}.enc_output_norm"),
    (r"^stuff_content", f"{_QUERIES}.bg_query_feat"),
    (r"^stuff_boxes", f"{_QUERIES}.bg_query_embed"),
    (r"^decoder\.box_position", "decoder.ref_point_head"),
    (r"^decoder\.box_step", f"{_QUERIES}._bbox_embed"),
    (r"^decoder\.", f"{_QUERIES}.decoder."),
    (r"^class_head", f"{_QUERIES}.class_embed"),
    (r"^mask_head", f"{_QUERIES}.mask_embed"),
)


def _published_name(name: str) -> str:
    for ours, theirs in _RENAMES:
        name = re.sub(ours, theirs, name)  # type: ignore[call-overload]
    return name


def _under_one_name(tensors: dict[str, Tensor], path: Path) -> dict[str, Tensor]:
    """Drops the Hub's prefix and what carries no information, and joins aliases."""
    unique: dict[str, Tensor] = {}
    for stored_name, tensor in tensors.items():
        name = stored_name.removeprefix("model.").replace(".decoder_norm.", ".decoder.norm.")
        name = re.sub(r"(decoder\.)?bbox_embed\.\d+\.", "_bbox_embed.", name)
        if unique.setdefault(name, tensor) is not tensor and not unique[name].equal(tensor):
            raise PansrError(f"{path}: {stored_name} differs from the tensor that it should share")
    derived = ("criterion.empty_weight", ".relative_position_index")
    return {name: tensor for name, tensor in unique.items() if not name.endswith(derived)}


def check_md5(path: Path) -> bool:
    """Whether a .pth is one of the published two. One that only has their name is refused."""
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    if _MD5.get(path.name, digest.hexdigest()) != digest.hexdigest():
        raise PansrError(
            f"{path} has MD5 {digest.hexdigest()}, not the authors' {_MD5[path.name]}: "
            "fetch it again or, if you trained it yourself, rename it"
        )
    return digest.hexdigest() in _MD5.values()


def is_published(tensors: dict[str, Tensor]) -> bool:
    return any("sem_seg_head." in name for name in tensors)


def load_published(tensors: dict[str, Tensor], path: Path, is_original: bool) -> Checkpoint:
    """Other weights in their layout do not get their name and accuracy."""
    tensors = _under_one_name(tensors, path)
    card = SWIN_L if any(name.startswith("backbone.layers.") for name in tensors) else RESNET_50
    network = fill_network(card, tensors, path, _published_name)
    # Their decoder reads the pyramid from coarse to fine; ours reads it as the encoder left it.
    with torch.no_grad():
        for layer in (m for m in network.modules() if isinstance(m, DecoderLayer)):
            attention = layer.attention
            for parameter in (*attention.offsets.parameters(), *attention.weights.parameters()):
                by_level = parameter.view(*attention.layout[:2], -1)
                parameter.data = by_level.flip(1).view_as(parameter)
    unknown = {"name": path.stem, "training_data": "", "accuracy": {}, "accuracy_source": ""}
    return Checkpoint(card if is_original else card.model_copy(update=unknown), network)
