"""The PanSR authors' checkpoints: their two models, and their names for our tensors."""

import re
from pathlib import Path

import torch
from torch import Tensor

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.provenance import published_model_in
from pansr_core.checkpoints.tensors import fill_network
from pansr_core.errors import PansrError
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.decoder import DecoderLayer
from pansr_core.model.pansr.deformable_attention import DeformableAttention
from pansr_core.structures.classes import LARS_CLASSES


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
        first = unique.setdefault(name, tensor)
        if first is not tensor and not first.equal(tensor):
            raise PansrError(f"{path}: {stored_name} differs from the tensor that it should share")
    derived = ("criterion.empty_weight", ".relative_position_index")
    return {name: tensor for name, tensor in unique.items() if not name.endswith(derived)}


def has_published_layout(tensors: dict[str, Tensor]) -> bool:
    return any("sem_seg_head." in name for name in tensors)


def load_published(tensors: dict[str, Tensor], path: Path) -> Checkpoint:
    """Any weights in the authors' layout. Only their own get their name and their accuracy."""
    verified_name = published_model_in(path)
    tensors = _under_one_name(tensors, path)
    is_swin = any(name.startswith("backbone.layers.") for name in tensors)
    card = SWIN_L if is_swin else RESNET_50
    network = fill_network(card, tensors, path, _published_name)
    for module in network.modules():
        if isinstance(module, DecoderLayer):
            _reverse_levels(module.attention)
    if verified_name != card.name:
        unknown = {"name": path.stem, "training_data": "", "accuracy": {}, "accuracy_source": ""}
        card = card.model_copy(update=unknown)
    return Checkpoint(card, network)


@torch.no_grad()
def _reverse_levels(attention: DeformableAttention) -> None:
    """Their decoder reads the pyramid from coarse to fine; ours reads it as the encoder left it."""
    heads, levels, _ = attention.layout
    for parameter in (*attention.offsets.parameters(), *attention.weights.parameters()):
        by_level = parameter.reshape(heads, levels, -1)
        parameter.data = by_level.flip(1).reshape(parameter.shape)
