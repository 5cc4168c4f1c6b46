import hashlib
import re
import shutil
import socket

import huggingface_hub.constants
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from seeded import pth_layout

from pansr_core import Predictor
from pansr_core.checkpoints.locate import LITE, locate
from pansr_core.checkpoints.published import _MD5
from pansr_core.checkpoints.store import load_checkpoint, save_checkpoint
from pansr_core.errors import ModelError, PansrError

CLASS_WEIGHT = "sem_seg_head.predictor.class_embed.weight"


@pytest.fixture(scope="module")
def published():
    return pth_layout("resnet50")


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # the files are large, and pytest keeps old folders


@pytest.fixture
def offline_hub(scratch, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(scratch))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return scratch


def assert_same_weights(first, second):
    assert first.card.network == second.card.network
    torch.testing.assert_close(
        first.network.state_dict(), second.network.state_dict(), atol=0, rtol=0
    )


def test_both_published_layouts_give_the_same_network(published, seeded_file, scratch):
    torch.save(
        {"model": published, "iteration": 89999, "trainer": {"lr": [0.1]}}, scratch / "m.pth"
    )
    from_pth = load_checkpoint(scratch / "m.pth")
    assert_same_weights(from_pth, load_checkpoint(seeded_file("resnet50")))
    assert round(sum(p.numel() for p in from_pth.network.parameters()) / 1e6, 1) == 78.8


def test_only_a_pth_with_the_authors_md5_is_theirs(published, scratch, monkeypatch):
    path = scratch / "mine.pth"
    torch.save({"model": published}, path)
    assert load_checkpoint(path).card.summary() == "mine (accuracy not measured)"
    path = path.rename(scratch / "pansr_lars_resnet50.pth")
    with pytest.raises(PansrError, match="not the authors' c2554a5803c217c453bad78205ea4a3f"):
        load_checkpoint(path)
    monkeypatch.setitem(_MD5, path.name, hashlib.md5(path.read_bytes()).hexdigest())
    assert load_checkpoint(path).card.accuracy == {"PQ": 54.2}


def test_a_shared_tensor_is_accepted_under_any_one_name(published, seeded_file, scratch):
    dropped = re.compile(r"decoder\.norm\.|_bbox_embed|bbox_embed\.[^4]\.|predictor\.bbox_embed")
    torch.save(
        {"model": {n: t for n, t in published.items() if not dropped.search(n)}}, scratch / "m.pth"
    )
    assert_same_weights(
        load_checkpoint(scratch / "m.pth"), load_checkpoint(seeded_file("resnet50"))
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({CLASS_WEIGHT: None}, f"missing tensor {CLASS_WEIGHT}"),
        ({"sem_seg_head.novel": torch.ones(1)}, "extra tensor sem_seg_head.novel"),
        ({CLASS_WEIGHT: torch.ones(20, 256)}, f"{CLASS_WEIGHT} ([20, 256], expected [12, 256])"),
        ({"sem_seg_head.predictor.decoder.norm.bias": torch.ones(256)}, "norm.bias differs"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_by_name(published, change, named, scratch):
    torch.save(
        {"model": {n: t for n, t in (published | change).items() if t is not None}},
        scratch / "m.pth",
    )
    with pytest.raises(PansrError, match=re.escape(named)):
        load_checkpoint(scratch / "m.pth")


def test_a_hub_id_is_found_in_the_cache_without_a_network(offline_hub, seeded_file, monkeypatch):
    requests = []
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *address, **_: requests.append(address) or 1 / 0)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    repository = offline_hub / "models--lojzezust--pansr-lars-resnet50"
    snapshot = repository / "snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").symlink_to(seeded_file("resnet50"))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    assert locate("lojzezust/pansr-lars-resnet50") == locate("lars-r50") == locate(snapshot)
    assert Predictor.load("lars-r50", "cpu").card.name == "lars-r50" and not requests


def test_a_failed_download_says_how_to_bring_the_file(offline_hub):
    address = "https://huggingface.co/lojzezust/pansr-lars-swinl/resolve/main/model.safetensors"
    with pytest.raises(PansrError, match=f"{address} on another machine"):
        Predictor.load("lars-swin-l", "cpu")


def test_our_format_round_trips_and_lite_is_small(scratch):
    save_checkpoint(load_checkpoint(LITE), scratch / "model.safetensors")
    assert_same_weights(load_checkpoint(locate(scratch)), load_checkpoint(LITE))
    assert load_checkpoint(locate(scratch)).card == load_checkpoint(LITE).card
    assert LITE.stat().st_size <= 12_000_000 and load_checkpoint(LITE).card.short_side >= 384


def lite_with(path, tensors=None, **metadata):
    with safe_open(LITE, "pt") as file:
        save_file(load_file(LITE) | (tensors or {}), path, file.metadata() | metadata)
    return path


def test_unusable_files_are_named(scratch):
    class RunsCode:
        def __reduce__(self):
            return open, (str(scratch / "ran"), "w")

    torch.save({"model": RunsCode()}, scratch / "code.pth")
    torch.save([1, 2], scratch / "list.pth")
    (scratch / "cut.pth").write_bytes((scratch / "list.pth").read_bytes()[:200])
    (scratch / "cut.safetensors").write_bytes(LITE.read_bytes()[:100_000])
    save_file({"weight": torch.ones(1)}, scratch / "foreign.safetensors")
    lite_with(scratch / "future.safetensors", pansr_format="2")
    card = load_checkpoint(LITE).card.model_dump_json().replace('"mobilenet', '"hf-hub:x/mobilenet')
    lite_with(scratch / "remote.safetensors", pansr_card=card)
    for name, named in {
        "code.pth": "could run code",
        "list.pth": "no tensors under 'model'",
        "cut.pth": "cut short",
        "cut.safetensors": "cut short",
        "foreign.safetensors": "neither",
        "future.safetensors": "upgrade",
        "remote.safetensors": "unknown backbone",
        "absent.safetensors": "no model",
        ".": "has no model.safetensors",
    }.items():
        with pytest.raises(PansrError, match=named):
            Predictor.load(scratch / name, "cpu")
    assert not (scratch / "ran").exists()


def test_a_non_finite_proposal_map_is_an_error_not_an_empty_sea(scratch, harbour):
    broken = {"proposals.heads.0.centre.2.bias": torch.tensor([torch.nan])}
    with pytest.raises(ModelError, match="not finite"):
        Predictor.load(lite_with(scratch / "m.safetensors", broken), "cpu")(harbour.rgb)
