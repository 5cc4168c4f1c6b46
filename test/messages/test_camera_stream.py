"""Video packets, and the depth of 16-bit pictures, which both outlast a message."""

from types import SimpleNamespace

import numpy as np
import pytest
from camera_frames import encoded, raw
from video_packets import ENCODERS, packets

from pansr_core.errors import BadImageError
from pansr_core.messages.camera_stream import CameraStream

ROWS, COLUMNS = np.indices((96, 128))
PICTURES = [
    np.uint8(np.dstack([ROWS * 2, COLUMNS * 2, 120 + 100 * np.sin((COLUMNS + 9 * n) / 12)]))
    for n in range(15)
]


def stamped(number, **fields):
    stamp = SimpleNamespace(sec=number, nanosec=0)
    return SimpleNamespace(header=SimpleNamespace(stamp=stamp, frame_id="eye"), **fields)


def numbers_decoded(messages):
    """Each picture that comes out must be the one of its stamp."""
    stream = CameraStream()
    images = [image for message in messages for image in stream.images(message)]
    numbers = []
    for image in images + stream.last_images():
        try:
            rgb = image.rgb
        except BadImageError as error:
            assert "waiting for a key frame" in str(error)
            continue
        numbers.append(round(image.stamp.time_s))
        assert np.abs(rgb - PICTURES[numbers[-1]].astype(int)).mean() < 4
    return numbers


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("format", ENCODERS)
def test_every_form_of_packet_gives_its_pictures_with_their_own_stamps(format, b_frames):
    sent = packets(PICTURES, format, b_frames=b_frames)
    forms = (
        lambda n, data: stamped(n, format=format, data=data),
        lambda n, data: stamped(n, format="", data=data),
        lambda n, data: stamped(n, encoding=ENCODERS[format], data=data),
        lambda n, data: SimpleNamespace(
            timestamp=stamped(n).header.stamp, frame_id="eye", format=format, data=data
        ),
    )
    for form in forms:
        assert numbers_decoded([form(*packet) for packet in sent]) == list(range(15))


@pytest.mark.parametrize("format", ENCODERS)
def test_nothing_is_shown_from_joining_or_from_damage_until_the_next_key_frame(format):
    sent = [stamped(n, format=format, data=data) for n, data in packets(PICTURES, format)]
    assert numbers_decoded(sent[2:]) == list(range(5, 15))
    assert numbers_decoded(sent[:6] + sent[7:]) == [*range(6), *range(10, 15)]
    assert numbers_decoded(sent[:5] + sent[6:]) == [*range(5), *range(10, 15)]


@pytest.mark.parametrize("transport", ["raw", "png"])
def test_a_dark_16_bit_picture_stays_dark(transport):
    def brightest(stream, level):
        words = np.full((4, 4), level, np.uint16)
        fields = raw("mono16", words, 4) if transport == "raw" else encoded(words, "PNG")
        (image,) = stream.images(stamped(1, **vars(fields)))
        return int(image.rgb.max())

    stream = CameraStream()
    assert [brightest(stream, level) for level in (4095, 250, 1000)] == [255, 16, 62]
    assert brightest(CameraStream(image_bits=16), 1000) == 4
