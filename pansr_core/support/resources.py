"""The recipes and message definitions, wherever this package was installed from."""

from pathlib import Path

from pansr_core.errors import PansrError


def resource(name: str) -> Path:
    """Such as `msg` or `config/train`."""
    package = Path(__file__).resolve().parents[1]
    # In a wheel, in a checkout, and under colcon's prefix.
    roots = [
        package / "share",
        package.parent,
        *(p / "share" / "pansr_ros" for p in package.parents),
    ]
    for root in roots:
        if (root / "msg" / "Obstacle.msg").is_file():
            return root / name
    raise PansrError(f"this installation has no {name}: install pansr_ros again")
