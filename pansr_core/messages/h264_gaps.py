"""Finds lost H.264 packets by the frames' numbers. ffmpeg paints over them without a word."""

import re

_SLICE = 1
_KEY_SLICE = 5
_SEQUENCE_PARAMETERS = 7
_HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_HEADER_BYTES = 1024


class _Bits:
    """Reads the start of one unit. Raises a ValueError at its end."""

    def __init__(self, data: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in data.replace(b"\0\0\3", b"\0\0"))
        self._place = 0

    def fixed(self, count: int) -> int:
        self._place += count
        return int(self._bits[self._place - count : self._place], 2)

    def golomb(self) -> int:
        zeros = self._bits.index("1", self._place) - self._place
        return self.fixed(2 * zeros + 1) - 1


class GapFinder:
    def __init__(self) -> None:
        self._number_bits = 0
        self._reference_number: int | None = None

    def follows_a_gap(self, packet: bytes) -> bool:
        """Whether a frame that this packet rests on never arrived, or its header is damaged."""
        try:
            for start in re.finditer(b"\0\0\1(?=(.))", packet, re.DOTALL):
                header = start[1][0]
                payload = packet[start.end() + 1 : start.end() + _HEADER_BYTES]
                if header & 31 == _SEQUENCE_PARAMETERS:
                    self._number_bits = _frame_number_bits(_Bits(payload))
                elif header & 31 in (_SLICE, _KEY_SLICE) and self._number_bits:
                    return self._skips(header, _Bits(payload[:16]))
        except ValueError:
            return True
        return False

    def _skips(self, header: int, bits: _Bits) -> bool:
        for _ in ("first macroblock", "slice type", "picture parameters"):
            bits.golomb()
        number = bits.fixed(self._number_bits)
        before = self._reference_number
        if header >> 5:  # later frames rest on this one
            self._reference_number = number
        if header & 31 == _KEY_SLICE or before is None:
            return False
        return (number - before) % 2**self._number_bits > 1


def _frame_number_bits(bits: _Bits) -> int:
    profile = bits.fixed(8)
    bits.fixed(16)  # constraints and level
    bits.golomb()  # id
    if profile in _HIGH_PROFILES:
        has_full_chroma = bits.golomb() == 3
        if has_full_chroma:
            bits.fixed(1)
        bits.golomb()  # depth of luma
        bits.golomb()  # depth of chroma
        bits.fixed(1)
        if bits.fixed(1):
            _skip_scaling_lists(bits, 12 if has_full_chroma else 8)
    return min(bits.golomb() + 4, 16)


def _skip_scaling_lists(bits: _Bits, count: int) -> None:
    for number in range(count):
        if not bits.fixed(1):
            continue
        scale = 8
        for _ in range(16 if number < 6 else 64):
            code = bits.golomb()
            scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
            if not scale:
                break
