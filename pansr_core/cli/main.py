"""Puts the commands together, and turns errors that users can act on into one message."""

import gc
import sys

import typer

from pansr_core.cli.bag import bag
from pansr_core.cli.benchmark import benchmark
from pansr_core.cli.calibrate import calibrate
from pansr_core.cli.download import download
from pansr_core.cli.evaluate import evaluate
from pansr_core.cli.export import export
from pansr_core.cli.label import label
from pansr_core.cli.migrate import migrate
from pansr_core.cli.predict import predict
from pansr_core.cli.replay import replay
from pansr_core.cli.train import train
from pansr_core.errors import PansrError

app = typer.Typer(
    help="PanSR panoptic segmentation for boats.",
    epilog="All of these work without ROS. The node needs ROS 2 and a colcon build of the "
    "pansr_ros repository; it then starts with: ros2 launch pansr_ros pansr.launch.py",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS = (
    predict,
    calibrate,
    replay,
    evaluate,
    label,
    train,
    download,
    export,
    benchmark,
    bag,
    migrate,
)
for command in _COMMANDS:
    app.command()(command)


def run(commands: typer.Typer) -> None:
    # Importing torch makes a million objects, which the collector would go over again and again.
    gc.set_threshold(100_000)
    try:
        commands()
    except (PansrError, OSError) as error:
        sys.exit(f"pansr: {error}")
    finally:
        gc.freeze()  # nor need it do so on the way out


def main() -> None:
    run(app)
