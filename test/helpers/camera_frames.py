"""The fields of good and bad image messages."""

import io
import struct
import zlib
from types import SimpleNamespace

import numpy as np
from PIL import Image


def raw(encoding, rows, width, height=None, padding=0, big_endian=False):
    rows = np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    size = {
        "height": len(rows) if height is None else height,
        "width": width,
        "step": rows.shape[1],
    }
    return SimpleNamespace(encoding=encoding, is_bigendian=big_endian, data=rows.tobytes(), **size)


def encoded(rgb, kind, format=""):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, kind)
    return SimpleNamespace(format=format, data=file.getvalue())


def noise(seed, *shape):
    pixels = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
    pixels[0, 0] = 255  # every bit is in use
    return pixels


def claiming_to_be(width, height):
    data = bytearray(encoded(noise(0, 2, 2, 3), "PNG").data)
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return SimpleNamespace(format="png", data=data)


def changed(message, **fields):
    return SimpleNamespace(**vars(message) | fields)


GOOD = raw("rgb8", noise(0, 4, 5, 3), 5)
JPEG = encoded(noise(0, 64, 64, 3), "JPEG")


BAD_FRAMES = [
    (changed(GOOD, data=GOOD.data[:-1]), "buffer has 59 bytes"),
    (changed(GOOD, step=0), "step is 0"),
    (changed(GOOD, width=0, height=0), "empty"),
    (changed(GOOD, width=2**31), "the limit is"),
    (changed(GOOD, encoding="32FC1"), "depth"),
    (changed(GOOD, encoding=""), "unknown encoding"),
    (changed(GOOD, encoding="yuyv"), "odd size"),
    (changed(JPEG, data=JPEG.data[: len(JPEG.data) // 2]), "cut short"),
    (changed(JPEG, data=b""), "not a picture"),
    (changed(JPEG, format="16UC1; compressedDepth png"), "depth"),
    (claiming_to_be(10_000, 10_000), "the limit is"),
    (claiming_to_be(60_000, 60_000), "limit"),
]
