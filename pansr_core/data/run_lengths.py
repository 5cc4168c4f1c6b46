"""The run-length codes of masks: COCO's, and that of Label Studio's brush."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pansr_core.structures.label_images import runs
from pansr_core.support.pictures import check_size


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """COCO's uncompressed RLE of an [H, W] bool mask: down the columns, background first."""
    flat = mask.ravel(order="F")
    _, lengths = runs(flat[1:] != flat[:-1])
    counts = [0, *lengths.tolist()] if flat[0] else lengths.tolist()
    return {"size": list(mask.shape), "counts": counts}


def checked_run_lengths(content: dict[str, Any]) -> dict[str, Any]:
    """pycocotools trusts that the runs fill the mask, and reads stray memory if they do not."""
    height, width = map(int, content["size"])
    check_size(height, width)
    counts = content["counts"]
    lengths = list(_compressed_lengths(counts) if isinstance(counts, str) else map(int, counts))
    if sum(lengths) != height * width or min(lengths) < 0:
        raise ValueError(f"its RLE does not add up to {width}x{height} pixels")
    return {"size": [height, width], "counts": counts if isinstance(counts, str) else lengths}


def _compressed_lengths(text: str) -> Iterator[int]:
    """Five bits to a character. From the fourth on, a length is relative to the last but one."""
    lengths: list[int] = []
    value = 0
    shift = 0
    for character in text:
        code = ord(character) - 48
        value |= (code & 0x1F) << shift
        shift += 5
        if shift > 64:
            raise ValueError("its RLE is damaged")
        if code & 0x20:
            continue
        if code & 0x10:
            value -= 1 << shift
        lengths.append(value + lengths[-2] if len(lengths) > 2 else value)
        yield lengths[-1]
        value = 0
        shift = 0


def decode_brush(code: list[int], height: int, width: int) -> np.ndarray:
    """The [H, W] bool mask of a Label Studio brush region, which codes RGBA bytes row by row."""
    check_size(height, width)
    bits = "".join(f"{byte:08b}" for byte in code)
    position = 0

    def read(count: int) -> int:
        nonlocal position
        position += count
        return int(bits[position - count : position], 2)

    if read(32) != height * width * 4:
        raise ValueError(f"a brush region is not {width}x{height}")
    value_bits = read(5) + 1
    length_bits = [read(4) + 1 for _ in range(4)]
    rgba = np.zeros(height * width * 4, np.uint8)
    start = 0
    while start < len(rgba):
        is_repeated = read(1)
        end = start + 1 + read(length_bits[read(2)])
        if is_repeated:
            rgba[start:end] = read(value_bits)
        else:
            rgba[start:end] = [read(value_bits) for _ in range(start, end)]
        start = end
    return rgba[3::4].reshape(height, width) > 127
