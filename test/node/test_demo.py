import subprocess
import sys
from pathlib import Path

import needs_ros  # noqa: F401
from ament_index_python import get_package_prefix

from pansr_core.support.pictures import read_picture


def test_the_demo_finds_boats_and_buoys_and_saves_overlays(tmp_path):
    script = Path(get_package_prefix("pansr_ros"), "lib", "pansr_ros", "pansr_demo")
    command = [sys.executable, script, "--out", tmp_path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    frames = [line for line in lines if line.startswith("harbour_")]
    assert len(frames) == 30 and all("boat/ship" in line and "buoy" in line for line in frames)
    assert [read_picture(path).shape for path in tmp_path.iterdir()] == [(480, 640, 3)] * 30
