"""The parameter file and the manual's table follow the one table of parameters."""

import runpy
from pathlib import Path


def test_the_generated_files_are_up_to_date():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "write_parameters.py"))
    for path, content in script["generated_files"]().items():
        assert path.read_text() == content, "run scripts/write_parameters.py"
