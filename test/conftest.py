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


@pytest.fixture(scope="session")
def lite():
    from pansr_core import Predictor

    return Predictor.load("lite", device="cpu")


@pytest.fixture(scope="session")
def harbour():
    """A simulated frame with two boats and two buoys."""
    from pansr_core.simulation.scenarios import harbour_frame

    return harbour_frame()


@pytest.fixture(scope="session")
def finds_the_harbours_things(harbour):
    """Whether each boat and buoy has a box of its class on it, among (class id, box) pairs."""
    from torchvision.ops import box_iou

    def check(found):
        things = harbour.labels.windows_of({11, 14})
        classes = torch.tensor([harbour.labels.segments[n - 1].category_id for n in things])
        true = torch.tensor([(x.start, y.start, x.stop, y.stop) for y, x in things.values()])
        found_classes, boxes = map(torch.tensor, zip(*found, strict=True))
        hits = (box_iou(true, boxes) > 0.3) & (classes[:, None] == found_classes)
        return len(things) == 4 and bool(hits.any(1).all())

    return check


@pytest.fixture
def pansr(monkeypatch, capsys):
    """Runs the command in this process, and gives its exit status and all that it printed."""
    from pansr_core.cli.main import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["pansr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        code = stop.value.code
        return (1, printed + code) if isinstance(code, str) else (code, printed)

    return run
