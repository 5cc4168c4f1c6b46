"""Pictures as the packets of a camera's encoder."""

from fractions import Fraction

import av

ENCODERS = {"h264": "libx264", "h265": "libx265"}


def packets(pictures, format, key_every=5, b_frames=0):
    """In the order of sending, each with its picture's number."""
    encoder = av.CodecContext.create(ENCODERS[format], "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, 10)
    settings = f"keyint={key_every}:min-keyint={key_every}:bframes={b_frames}:scenecut=0"
    settings += ":repeat-headers=1:open-gop=0:b-adapt=0:crf=12"
    if format == "h265":
        settings += ":log-level=none"
    encoder.options = {"preset": "ultrafast", f"x{format[1:]}-params": settings}
    found = []
    for number, rgb in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame.pts = number
        found += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in found + encoder.encode(None)]
