"""Two real processes under torchrun, on the CPU and on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from small_runs import data_set, frames_of, train_arguments

from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Scene


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    command = [sys.executable, "-m", "torch.distributed.run", *options, *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_two_processes_find_the_gradient_of_one_also_when_one_sees_no_things(tmp_path):
    root = data_set(tmp_path, [frames_of(HARBOUR)[0], frames_of(Scene())[0]])
    with torchrun(Path(__file__).parents[1] / "helpers" / "two_processes.py", root) as process:
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    for rank in range(2):
        torch.testing.assert_close(*torch.load(root / f"{rank}.pt"), atol=1e-7, rtol=1e-7)


def test_two_processes_validate_as_one_and_save_when_terminated(pansr, tmp_path):
    root = data_set(tmp_path / "data", frames_of(HARBOUR))
    out = tmp_path / "run"
    options = ("validate_every=2", "batch_size=4", "micro_batch_size=1", "short_side=192")
    arguments = train_arguments(
        "finetune_lite", root, out, *options, "optimiser.learning_rate=1e-12"
    )
    with torchrun("-m", "pansr_core", *arguments) as process:
        assert any("at step 2" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read().count("the same command resumes") == 1
    status, printed = pansr(*arguments, "--set", "steps=2")  # in one process, which only validates
    assert status == 0 and "resuming from step" in printed
    shared, *_, alone = map(json.loads, (out / "log.jsonl").read_text().splitlines())
    assert shared["PQ"] > 30 and shared | {"step": 0} == pytest.approx(
        alone | {"step": 0}, abs=0.01
    )
