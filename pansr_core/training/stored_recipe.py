"""A run in state format 1 keeps its own recipe, as the bundled ones have changed since."""

import json
from pathlib import Path

from pansr_core.checkpoints.torch_archive import read_torch_archive
from pansr_core.support.files import atomic
from pansr_core.support.progress import console
from pansr_core.training.recipe import Recipe


def recipe_to_resume(recipe: Recipe, out: Path, writes: bool) -> Recipe:
    """With the stored values of such a run of the same name, except those that may change."""
    state = out / "state.pt"
    kept = out / "first_recipe.json"  # outlives that file, which the next save replaces
    try:
        if state.is_file():
            stored = read_torch_archive(state)["identity"]
        else:
            stored = json.loads(kept.read_bytes())
        values = {name: value for name, value in stored.items() if name in Recipe.model_fields}
    except (FileNotFoundError, LookupError, TypeError, ValueError, AttributeError):
        return recipe  # a new run, or a damaged one that its folder will refuse
    if values.get("name") != recipe.name:
        return recipe
    own = Recipe.parse(recipe.model_dump() | values, out)
    changed = [name for name in values if getattr(own, name) != getattr(recipe, name)]
    if changed and writes:
        console.print(f"this run keeps the {', '.join(changed)} with which it began")
        with atomic(kept) as partial:
            partial.write_text(json.dumps(values))
    return own
