"""Compressed pictures to and from 8-bit RGB arrays, for files and for messages alike."""

import functools
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from pansr_core.errors import BadImageError, PansrError

LONGEST_SIDE = 16384
MOST_PIXELS = 8192 * 8192
_LIMIT = f"the limit is {LONGEST_SIDE} pixels a side and {MOST_PIXELS:,} in all"
# EPS is a program, and Pillow only recognises the others.
_UNREAD_FORMATS = {"EPS", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}


@functools.cache
def _formats() -> list[str]:
    """All that Pillow reads, with HEIC."""
    pillow_heif.register_heif_opener(thumbnails=False)
    Image.init()
    return [name for name in Image.ID if name not in _UNREAD_FORMATS]


def picture_suffixes() -> set[str]:
    """Such as .jpg, in lower case."""
    formats = {*_formats(), "MPO"}  # which JPEG's reader opens
    return {suffix for suffix, name in Image.registered_extensions().items() if name in formats}


def check_size(height: int, width: int) -> None:
    if height < 1 or width < 1:
        raise BadImageError(f"the picture is empty ({width}x{height})")
    if max(height, width) > LONGEST_SIDE or height * width > MOST_PIXELS:
        raise BadImageError(f"the picture is {width}x{height}; {_LIMIT}")


class BitDepth:
    """How many bits of its 16-bit words one camera uses: many put 10 or 12 in them.

    Unless `bits` says so, it is the most that any of its pictures has used. It never falls, as a
    dark picture would then be brightened into plausible water.
    """

    def __init__(self, bits: int = 0) -> None:
        self._given = bits
        self._form: object = None
        self._largest = 0

    def to_8_bits(self, words: np.ndarray) -> np.ndarray:
        form = (words.shape, words.dtype)
        if form != self._form:  # the driver has been set to another format
            self._form = form
            self._largest = 0
        bits = self._given
        if not bits:
            self._largest = max(self._largest, int(words.max()))
            bits = next((bits for bits in (8, 10, 12, 14) if self._largest < 2**bits), 16)
        return cv2.convertScaleAbs(words.astype(np.uint16, copy=False), alpha=255 / (2**bits - 1))


@contextmanager
def opened_picture(source: Path | bytes | memoryview) -> Iterator[Image.Image]:
    """With only its header read. Errors in decoding it become a BadImageError too."""
    # Pillow, because OpenCV cannot tell a size before decoding and paints a cut JPEG grey.
    file, prefix = (source, f"{source}: ") if isinstance(source, Path) else (io.BytesIO(source), "")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is stricter
            picture = Image.open(file, formats=_formats())
        with picture:
            check_size(picture.height, picture.width)
            yield picture
        return
    except BadImageError as error:
        problem = str(error)
    except UnidentifiedImageError:
        problem = "not a picture in a known format, such as JPEG, PNG or HEIC"
    except Image.DecompressionBombError:
        problem = f"the picture claims to be huge; {_LIMIT}"
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        problem = getattr(error, "strerror", "") or f"the picture is damaged or cut short: {error}"
    raise BadImageError(prefix + problem)


def read_picture(
    source: Path | bytes | memoryview,
    upright: bool = True,
    mode: str = "RGB",
    depth: BitDepth | None = None,
) -> np.ndarray:
    """[H, W, 3] in mode RGB; [H, W] bytes in mode L, or 32-bit words in mode RGBX.

    `upright` applies a photograph's EXIF rotation. `depth` is that of the camera that took it.
    """
    with opened_picture(source) as picture:
        if upright:
            ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode == "F":
            raise BadImageError("the picture holds floating-point values, as a depth image does")
        if picture.mode.startswith("I"):
            picture = Image.fromarray((depth or BitDepth()).to_8_bits(np.asarray(picture)))
        if picture.mode == "P":
            picture = picture.convert("RGBA")  # a palette may hold transparency
        if mode == "RGBX":  # as Pillow holds it, which saves repacking
            picture = picture if picture.mode == "RGB" else picture.convert("RGB")
            words = np.frombuffer(picture.tobytes("raw", mode), "<u4")
            return words.reshape(picture.height, picture.width)
        return np.array(picture if picture.mode == mode else picture.convert(mode))


def write_picture(path: Path, rgb: np.ndarray) -> None:
    """The suffix chooses the format."""
    is_encoded, data = cv2.imencode(path.suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    if not is_encoded:
        raise PansrError(f"could not encode {path}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.data)


def small_jpeg(rgb: np.ndarray, longest_side: int, quality: int = 75) -> bytes:
    """[H, W, 3] uint8 as a JPEG file, made smaller if a side is longer than that."""
    height, width = rgb.shape[:2]
    scale = min(1, longest_side / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    bgr = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
