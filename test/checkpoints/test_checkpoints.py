import hashlib
import re
import shutil
import socket

import huggingface_hub.constants
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from seeded import hollow_layout, pth_layout

from pansr_core import Predictor
from pansr_core.checkpoints.locate import LITE, locate
from pansr_core.checkpoints.provenance import _MD5, published_model_in
from pansr_core.checkpoints.store import load_checkpoint, save_checkpoint
from pansr_core.errors import ModelError, PansrError

CLASS_WEIGHT = "sem_seg_head.predictor.class_embed.weight"


@pytest.fixture(scope="module")
def from_hub(seeded_file):
    return load_checkpoint(seeded_file("resnet50"))


@pytest.fixture(scope="module")
def hollow():
    return hollow_layout("resnet50")


@pytest.fixture(autouse=True)
def without_torch_load(monkeypatch):
    monkeypatch.delattr(torch, "load")  # it can run code before torch 2.10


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
    expected = second.network.state_dict()
    assert first.network.state_dict().keys() == expected.keys()
    assert all(tensor.equal(expected[name]) for name, tensor in first.network.state_dict().items())


def test_both_published_layouts_give_the_same_network(from_hub, scratch):
    content = {"model": pth_layout("resnet50"), "iteration": 89999, "trainer": {"lr": [0.1]}}
    torch.save(content, scratch / "m.pth")
    from_pth = load_checkpoint(scratch / "m.pth")
    assert_same_weights(from_pth, from_hub)
    assert round(sum(p.numel() for p in from_pth.network.parameters()) / 1e6, 1) == 78.8


def test_only_a_pth_with_the_authors_md5_is_theirs(hollow, scratch, monkeypatch):
    path = scratch / "mine.pth"
    torch.save({"model": hollow}, path)
    assert load_checkpoint(path).card.summary() == "mine (accuracy not measured)"
    path = path.rename(scratch / "pansr_lars_resnet50.pth")
    with pytest.raises(PansrError, match="not the authors' c2554a5803c217c453bad78205ea4a3f"):
        load_checkpoint(path)
    monkeypatch.setitem(_MD5, "lars-r50", hashlib.md5(path.read_bytes()).hexdigest())
    assert load_checkpoint(path).card.accuracy == {"PQ": 54.2}


def test_other_weights_in_the_hubs_layout_claim_no_accuracy(from_hub):
    assert from_hub.card.summary() == "resnet50 (accuracy not measured)"


def test_a_shared_tensor_is_accepted_under_any_one_name(hollow, from_hub, scratch):
    dropped = re.compile(r"decoder\.norm\.|_bbox_embed|bbox_embed\.[^4]\.|predictor\.bbox_embed")
    shared = {n: t for n, t in pth_layout("resnet50").items() if re.search("bbox_e|decoder_n", n)}
    tensors = {n: t for n, t in (hollow | shared).items() if not dropped.search(n)}
    torch.save({"model": tensors}, scratch / "m.pth")
    found = load_checkpoint(scratch / "m.pth").network.decoder
    for part in ("norm", "box_step"):
        expected = getattr(from_hub.network.decoder, part).state_dict()
        torch.testing.assert_close(getattr(found, part).state_dict(), expected, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({CLASS_WEIGHT: None}, f"missing tensor {CLASS_WEIGHT}"),
        ({"sem_seg_head.novel": torch.ones(1)}, "extra tensor sem_seg_head.novel"),
        ({CLASS_WEIGHT: torch.ones(20, 256)}, f"{CLASS_WEIGHT} ([20, 256], expected [12, 256])"),
        ({"sem_seg_head.predictor.decoder.norm.bias": torch.ones(256)}, "norm.bias differs"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_by_name(hollow, change, named, scratch):
    torch.save(
        {"model": {n: t for n, t in (hollow | change).items() if t is not None}},
        scratch / "m.pth",
    )
    with pytest.raises(PansrError, match=re.escape(named)):
        load_checkpoint(scratch / "m.pth")


def in_the_hubs_cache(cache, repository, file, sha256):
    """As the Hub's client stores a download."""
    folder = cache / f"models--{repository.replace('/', '--')}"
    snapshot = folder / "snapshots" / ("a" * 40)
    for part in (snapshot, folder / "refs", folder / "blobs"):
        part.mkdir(parents=True)
    (folder / "refs" / "main").write_text("a" * 40)
    (folder / "blobs" / sha256).symlink_to(file)
    (snapshot / "model.safetensors").symlink_to(f"../../blobs/{sha256}")
    return snapshot


def test_a_hub_id_is_found_in_the_cache_without_a_network(offline_hub, seeded_file, monkeypatch):
    requests = []
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *address, **_: requests.append(address) or 1 / 0)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    file = seeded_file("resnet50")
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    snapshot = in_the_hubs_cache(offline_hub, "lojzezust/pansr-lars-resnet50", file, sha256)
    assert locate("lojzezust/pansr-lars-resnet50") == locate("lars-r50") == locate(snapshot)
    card = Predictor.load("lars-r50", "cpu", precision="plain").card
    assert (card.name, card.accuracy) == ("lars-r50", {"PQ": 54.2}) and not requests


@pytest.mark.parametrize(
    ("repository", "is_unchanged", "expected"),
    [
        ("lojzezust/pansr-lars-swinl", True, "lars-swin-l"),
        ("lojzezust/pansr-lars-swinl", False, None),
        ("somebody/pansr-lars-swinl", True, None),
    ],
)
def test_only_an_unchanged_download_from_their_repository_is_theirs(
    offline_hub, repository, is_unchanged, expected
):
    file = offline_hub / "weights"
    file.write_bytes(b"as fetched" if is_unchanged else b"replaced")
    in_the_hubs_cache(offline_hub, repository, file, hashlib.sha256(b"as fetched").hexdigest())
    assert published_model_in(locate(repository)) == expected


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
    path = lite_with(scratch / "m.safetensors", broken)
    with pytest.raises(ModelError, match="weights are damaged"):
        Predictor.load(path, "cpu")
    with pytest.raises(ModelError, match="not finite"):
        Predictor.load(path, "cpu", 64, "plain")(harbour.rgb)
