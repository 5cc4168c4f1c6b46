"""A wheel carries all that the command needs, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from small_runs import data_set, frames_of

from pansr_core.simulation.scenarios import HARBOUR

COMMANDS = """
import pansr_core
from pansr_core.cli.main import app
assert "unpacked" in pansr_core.__file__
for command in (
    "predict val/images --model lite --out labels",
    "evaluate val --model lite --out scores --fail-under PQ_st=50",
    "bag val --out bag",
    "replay bag --model lite --out day",
    "train lite_short_without_ideas --data . --out run --set steps=1 --set batch_size=1"
    " --set pretrained_backbone=false",
):
    app(command.split(), standalone_mode=False)
"""


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def test_the_commands_run_from_a_wheel(tmp_path):
    checkout = Path(__file__).parents[2]
    source = tmp_path / "source"
    for folder in ("pansr_core", "msg", "config"):
        shutil.copytree(checkout / folder, source / folder)
    for file in ("setup.py", "pyproject.toml", "package.xml"):
        shutil.copy(checkout / file, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "unpacked")
    assert not files_in(source / "pansr_core") - files_in(tmp_path / "unpacked/pansr_core")
    shutil.rmtree(source)
    data_set(tmp_path, frames_of(HARBOUR))
    paths = os.pathsep.join([str(tmp_path / "unpacked"), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        [sys.executable, "-c", COMMANDS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        check=True,
    )
    assert all((tmp_path / run / "report.html").is_file() for run in ("scores", "day"))
