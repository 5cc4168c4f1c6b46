"""The choices in running a model, for the command line and the parameters, which load no torch."""

from typing import Literal, get_args

Precision = Literal["auto", "float16", "float32", "plain"]
PRECISIONS: tuple[str, ...] = get_args(Precision)
SHORT_SIDE_RANGE = (64, 2160)

MODEL_HELP = (
    "auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder. "
    "auto is lars-r50 on a GPU and lite otherwise."
)
DEVICE_HELP = "auto, cpu, cuda or cuda:N; for ONNX models also tensorrt."
PRECISION_HELP = "auto (the fastest that works), float16, float32, or plain (float32, untuned)."
