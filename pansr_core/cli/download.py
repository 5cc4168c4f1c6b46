from pansr_core.cli.options import Device, Model, Precision, load_predictor


def download(model: Model = "auto", device: Device = "auto", precision: Precision = "auto") -> None:
    """Fetch a model, compile its kernels and check it, so that it starts quickly and offline."""
    print(f"{load_predictor(model, device, None, precision).card.name} is ready to start offline")
