import os
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from seeded import hub_layout, pth_layout

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when a kernel is defined

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure(config):
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real pictures in ../shared/data are not here")
    return SHARED_DATA


@pytest.fixture(scope="session")
def seeded_file(tmp_path_factory):
    """Gives the path of `resnet50` or `swin_l` in the Hub's layout."""
    folder = tmp_path_factory.mktemp("seeded")

    def path_of(model):
        path = folder / f"{model}.safetensors"
        if not path.exists():
            save_file(hub_layout(model, pth_layout(model)), path)
        return path

    yield path_of
    for path in folder.iterdir():
        path.unlink()  # over a gigabyte, and pytest keeps old folders
