"""Writes config/pansr.yaml and the manual's table from the one table that defines the parameters.

Run it after changing a parameter. The launch file takes its arguments from config/pansr.yaml.
"""

import json
import textwrap
from pathlib import Path
from typing import Any

from pansr_core.pipeline.camera_parameters import PER_CAMERA
from pansr_core.pipeline.parameters import LIVE, Parameters

ROOT = Path(__file__).resolve().parents[1]
TABLE_HEADING = "## Every parameter\n"


def described() -> dict[str, tuple[str, str]]:
    """By name: the default as YAML, and the description with the allowed range."""
    schemas = Parameters.model_json_schema()["properties"]
    defaults = Parameters().model_dump(mode="json")
    return {name: (_yaml(defaults[name]), _description(schemas[name])) for name in defaults}


def _yaml(value: Any) -> str:
    return value if isinstance(value, str) and value.isidentifier() else json.dumps(value)


def _description(schema: dict[str, Any]) -> str:
    if "minimum" in schema and "maximum" in schema:
        return f"{schema['description']} From {schema['minimum']:g} to {schema['maximum']:g}."
    return schema["description"]


def parameter_file() -> str:
    lines = [
        "# Every parameter of the node, at its default. Copy this file and pass it as params_file.",
        "/**/pansr:",
        "  ros__parameters:",
    ]
    for name, (default, description) in described().items():
        comment = textwrap.wrap(description, 94, break_on_hyphens=False)
        lines += [*(f"    # {line}" for line in comment), f"    {name}: {default}"]
    return "\n".join(lines) + "\n"


def manual_page() -> str:
    """The page's own text is kept, down to the table's heading."""
    lines = ["| parameter | default | meaning | live | per camera |", "|---|---|---|---|---|"]
    for name, (default, description) in described().items():
        is_live = "yes" if name in LIVE else ""
        is_per_camera = "yes" if name in PER_CAMERA else ""
        lines.append(f"| `{name}` | `{default}` | {description} | {is_live} | {is_per_camera} |")
    text = (ROOT / "docs" / "parameters.md").read_text().partition(TABLE_HEADING)[0]
    return f"{text}{TABLE_HEADING}\n" + "\n".join(lines) + "\n"


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "config" / "pansr.yaml": parameter_file(),
        ROOT / "docs" / "parameters.md": manual_page(),
    }


if __name__ == "__main__":
    for path, content in generated_files().items():
        path.write_text(content)
