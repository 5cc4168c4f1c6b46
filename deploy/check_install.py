"""Runs a frame through a model, and names the fault if the Python environment is broken."""

import argparse
import sys

_LEAST_WATER_SHARE = 0.2  # of the simulated harbour, nearly half of which is water


def check_torch() -> None:
    """A torch can be installed and still lack a library, or be built for another NumPy."""
    import numpy as np

    try:
        import torch
    except (ImportError, OSError) as error:
        advice = ": install NVIDIA's package cudss" if "libcudss" in str(error) else ""
        sys.exit(f"torch does not load ({error}){advice}")
    try:
        torch.from_numpy(np.zeros(1))
    except RuntimeError:
        sys.exit(
            f"torch {torch.__version__} is not built for NumPy {np.__version__}: "
            "install again with -c deploy/constraints-jetson.txt"
        )
    try:
        import torchvision
    except (ImportError, RuntimeError) as error:
        sys.exit(f"torchvision does not load ({error}): take it from the same index as torch")
    print(f"torch {torch.__version__}, torchvision {torchvision.__version__}", end=", ")
    print(f"NumPy {np.__version__}")


def check_frame(model: str, device: str) -> None:
    from pansr_core import Predictor
    from pansr_core.errors import PansrError
    from pansr_core.simulation.scenarios import harbour_frame

    try:
        predictor = Predictor.load(model, device)
        segmentation = predictor(harbour_frame().rgb)
    except PansrError as error:
        sys.exit(str(error))
    print(predictor.summary())
    for warning in predictor.warnings:
        print(f"warning: {warning}")
    water_ids = [category.id for category in segmentation.classes if category.name == "water"]
    water_share = sum((segmentation.semantic == id).mean() for id in water_ids)
    if water_share < _LEAST_WATER_SHARE:
        sys.exit(f"the model ran, but calls only {water_share:.0%} of a harbour water")
    print(f"ok: {water_share:.0%} water and {len(segmentation.obstacles)} obstacles")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="lite", help="by default lite, which needs no network")
    parser.add_argument("--device", default="cuda", help="by default cuda, which must then work")
    arguments = parser.parse_args()
    check_torch()
    check_frame(arguments.model, arguments.device)


if __name__ == "__main__":
    main()
