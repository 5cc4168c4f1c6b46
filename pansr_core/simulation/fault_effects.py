"""What a fault does to the pixels that it hides.

Each function takes an [H, W, 3] uint8 RGB picture and a random generator, and returns a new
picture. Lengths are shares of the picture's width.
"""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from pansr_core.simulation.chance import log_uniform

_NORMAL_QUANTILES = ndtri((np.arange(256) + 0.5) / 256)
_DECODER_FILLS = ((128, 128, 128), (0, 135, 0), (0, 0, 0), (255, 0, 255), (255, 255, 255))


def add_noise(rgb: np.ndarray, random: Generator, deviation: float, grain: int = 1) -> np.ndarray:
    """Gaussian, grey or coloured, in grains of `grain` pixels."""
    height, width = rgb.shape[:2]
    shape = (-(-height // grain), -(-width // grain), random.choice([1, 3]))
    draws = np.frombuffer(random.bytes(int(np.prod(shape))), np.uint8).reshape(shape)
    noise = cv2.LUT(draws, np.rint(_NORMAL_QUANTILES * deviation).astype(np.int16))
    noise = cv2.resize(noise, (width, height), interpolation=cv2.INTER_NEAREST)
    if noise.ndim == 2:
        noise = cv2.merge([noise] * 3)
    return cv2.add(rgb, noise, dtype=cv2.CV_8U)


def as_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.cvtColor(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB)


def flat(rgb: np.ndarray, random: Generator) -> np.ndarray:
    return _enlarged(_cover_colour(rgb, random)[None, None], rgb)


def shaded(rgb: np.ndarray, random: Generator) -> np.ndarray:
    shades = random.normal(1, random.uniform(0.05, 0.3), (*random.integers(1, 5, 2), 1))
    return _enlarged(_cover_colour(rgb, random) * shades, rgb)


def mottled(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A leaf, weed or cloth, more or less out of focus."""
    columns = round(log_uniform(random, 8, 120))
    shape = (max(2, round(columns * random.uniform(0.4, 1.1))), columns)
    pattern = random.normal(0, log_uniform(random, 3, 30), (*shape, random.choice([1, 1, 3])))
    return _enlarged(_cover_colour(rgb, random) + pattern, rgb)


def grainy(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A cover or a smear with a grain of its own, which gives it as much detail as ripples do."""
    smooth = (flat, flat, shaded, defocused)[random.integers(4)]
    grain = random.choice([1, 1, 1, 2, 3])
    return add_noise(smooth(rgb, random), random, log_uniform(random, 2.5, 22), grain)


def defocused(rgb: np.ndarray, random: Generator) -> np.ndarray:
    return _blurred(rgb, random, log_uniform(random, 0.005, 0.045))


def shaken(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Moved along a straight line during the exposure."""
    height, width = rgb.shape[:2]
    length = log_uniform(random, 0.025, 0.16) * width
    angle = random.choice([0, np.pi / 2, random.uniform(0, np.pi), random.uniform(0, np.pi)])
    while length > 1.5:
        length /= 2
        x = round(length * np.cos(angle))
        y = round(length * np.sin(angle))
        left = abs(x) // 2
        padded = cv2.copyMakeBorder(
            rgb, y // 2, y - y // 2, left, abs(x) - left, cv2.BORDER_REFLECT
        )
        upper = padded[:height, max(-x, 0) :][:, :width]
        lower = padded[y:, max(x, 0) :][:, :width]
        rgb = cv2.addWeighted(upper, 0.5, lower, 0.5, 0)
    return rgb


def refracted(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A drop of water shows another part of the scene, out of focus."""
    shift = round(random.uniform(-0.2, 0.2) * len(rgb))
    source = np.roll(rgb[::-1] if random.random() < 0.5 else rgb, shift, axis=0)
    return cv2.convertScaleAbs(defocused(source, random), alpha=random.uniform(0.85, 1.2))


def fogged(rgb: np.ndarray, random: Generator) -> np.ndarray:
    veil = _enlarged(random.uniform(130, 240) + random.normal(0, 4, (2, 2, 3)), rgb)
    if random.random() < 0.3:
        density = random.uniform(0.7, 0.93)
    else:
        density = random.uniform(0.35, 0.9)
        rgb = _blurred(rgb, random, log_uniform(random, 0.003, 0.03))
    return cv2.addWeighted(rgb, 1 - density, veil, density, 0)


def darkened(rgb: np.ndarray, random: Generator) -> np.ndarray:
    dark = cv2.convertScaleAbs(rgb, alpha=log_uniform(random, 0.04, 0.28))
    return add_noise(dark, random, random.choice([0, random.uniform(0, 6)]))


def overexposed(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """So that the lower half of the picture is nearly or wholly white."""
    level = max(float(np.median(rgb[len(rgb) // 2 :: 8, ::8])), 10)
    wanted = max(log_uniform(random, 205, 500), 1.6 * level)
    offset = random.choice([0, random.uniform(0, 0.9)]) * (wanted - level)
    return cv2.convertScaleAbs(rgb, alpha=(wanted - offset) / level, beta=offset)


def noisy(rgb: np.ndarray, random: Generator) -> np.ndarray:
    if random.random() < 0.35:
        rgb = flat(rgb, random)
    return add_noise(rgb, random, log_uniform(random, 16, 90), random.choice([1, 1, 1, 2, 4]))


def unfilled(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """What decoders paint where their data is missing."""
    colour = random.choice(_DECODER_FILLS, p=[0.4, 0.3, 0.2, 0.05, 0.05])
    return _enlarged(colour[None, None], rgb)


def streaked(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """One row repeated downwards, as H.264 decoders conceal a loss."""
    row = rgb[random.integers(len(rgb) // 3, len(rgb))]
    return np.repeat(row[None], len(rgb), axis=0)


def striped(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Lines are missing at even steps, as when a field of an interlaced picture is lost."""
    thickness = random.choice([1, 1, 2, 4, 8])
    is_missing = np.arange(len(rgb)) // thickness % random.integers(2, 5) == 0
    lines = unfilled(rgb, random)
    lines[~is_missing] = rgb[~is_missing]
    return lines


def shifted(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Sideways, as after lost bytes."""
    return np.roll(rgb, round(random.uniform(0.08, 0.92) * rgb.shape[1]), axis=1)


def misplaced(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Rows from lower down, as a stale buffer or a slipped frame gives."""
    rows = round(random.uniform(0.12, 0.4) * len(rgb))
    lower = cv2.copyMakeBorder(rgb[rows:], 0, rows, 0, 0, cv2.BORDER_REFLECT)
    return shifted(lower, random) if random.random() < 0.5 else lower


def blocky(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Only each block's mean is left."""
    height, width = rgb.shape[:2]
    columns = int(random.integers(12, 48))
    blocks = (columns, max(1, columns * height // width))
    means = cv2.resize(rgb, blocks, interpolation=cv2.INTER_AREA)
    return cv2.resize(means, (width, height), interpolation=cv2.INTER_NEAREST)


def corrupted(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Blocks from the wrong place and in the wrong colour, as after a lost key frame."""
    height, width = rgb.shape[:2]
    block_px = int(random.choice([8, 16, 16, 32]))
    blocks = (-(-height // block_px), -(-width // block_px))

    def for_each_block(values: np.ndarray) -> np.ndarray:
        enlarged = cv2.resize(values, None, None, block_px, block_px, cv2.INTER_NEAREST)
        return enlarged[:height, :width]

    moves = random.normal(0, log_uniform(random, 0.02, 0.15) * width, (*blocks, 2))
    sources = for_each_block(moves.astype(np.int16))
    sources[..., 0] += np.arange(width, dtype=np.int16)
    sources[..., 1] += np.arange(height, dtype=np.int16)[:, None]
    moved = cv2.remap(rgb, sources, np.empty(0), cv2.INTER_NEAREST, None, cv2.BORDER_REFLECT)
    errors = random.normal(0, log_uniform(random, 2, 50), (*blocks, 3))
    return cv2.add(moved, for_each_block(errors.astype(np.int16)), dtype=cv2.CV_8U)


def discoloured(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Shifted and tinted, as a JPEG is after a wrong bit."""
    tint = random.normal(0, 35, 3) + random.choice([-30, 30])
    return cv2.add(shifted(rgb, random), np.append(tint, 0))


def filmed(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A cover that lets some light through."""
    density = random.uniform(0.55, 0.9)
    behind = _blurred(rgb, random, log_uniform(random, 0.003, 0.02))
    return cv2.addWeighted(behind, 1 - density, shaded(rgb, random), density, 0)


def dazzled(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """The sun on a dirty lens."""
    light = random.uniform(150, 300) * np.array([1, random.uniform(0.9, 1), random.uniform(0.7, 1)])
    return cv2.add(rgb, np.append(light, 0))


def crusted(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Dried salt: a grainy white film."""
    salt = _enlarged(random.normal(205, 25, (90, 120, 1)) * np.ones(3), rgb)
    density = random.uniform(0.5, 0.85)
    return cv2.addWeighted(_blurred(rgb, random, 0.008), 1 - density, salt, density, 0)


def woven(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A net or a tarpaulin, in focus."""
    rows, columns = np.ogrid[:240, :320]
    period = random.uniform(0.6, 2.5)
    weave = 1 + 0.15 * np.sin(rows / period) + 0.15 * np.sin(columns / period)
    return _enlarged(_cover_colour(rgb, random) * weave[..., None], rgb)


def posterised(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A stream that is starved of bits."""
    small = cv2.resize(rgb, (160, 120), interpolation=cv2.INTER_AREA)
    return _enlarged(as_jpeg(small, int(random.integers(2, 9))), rgb)


def speckled(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Black and white pixels, as from a bad cable."""
    draws = random.random((*rgb.shape[:2], 1), np.float32)
    share = random.uniform(0.05, 0.25)
    return np.where(draws < share, 0, np.where(draws > 1 - share, 255, rgb)).astype(np.uint8)


def _cover_colour(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Any colour, a grey, or the hardest to tell from water: that of the picture's lower half."""
    kind = random.random()
    if kind < 0.3:
        return random.uniform(0, 255, 3) * random.uniform(0.3, 1)
    if kind < 0.6:
        return random.uniform(0, 230) + random.normal(0, 6, 3)
    water = np.median(rgb[len(rgb) // 2 :: 8, ::8], axis=(0, 1))
    return water * random.normal(1, 0.12) + random.normal(0, 3, 3)


def _enlarged(colours: np.ndarray, like: np.ndarray) -> np.ndarray:
    """[h, w, 3] colours, smoothly brought to the size of a picture."""
    height, width = like.shape[:2]
    coarse = cv2.resize(colours.astype(np.float32), (160, 120), interpolation=cv2.INTER_CUBIC)
    if colours.shape[1] > 160:
        coarse = colours
    return cv2.resize(coarse.clip(0, 255).astype(np.uint8), (width, height))


def _blurred(rgb: np.ndarray, random: Generator, deviation: float) -> np.ndarray:
    """By one box filter, like a lens out of focus, or by several, like a smear."""
    passes = int(random.integers(1, 4))
    box = 1 + 2 * max(1, round(deviation * rgb.shape[1] * np.sqrt(3 / passes) - 0.5))
    for _ in range(passes):
        rgb = cv2.blur(rgb, (box, box))
    return rgb
