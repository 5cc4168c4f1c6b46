"""The pipeline's clock in a replay."""


class BagClock:
    """The time of recording, unless the stamps are trusted instead."""

    def __init__(self, time_ns: int) -> None:
        self.time_ns = time_ns
        self._start_ns = time_ns
        self._lead_ns = 0

    def trust(self, stamp_ns: int) -> None:
        """From here on, stamps are judged as if this one were the time now."""
        self._lead_ns = stamp_ns - self.time_ns

    def now_s(self) -> float:
        return (self.time_ns + self._lead_ns) / 10**9

    def steady_s(self) -> float:
        return (self.time_ns - self._start_ns) / 10**9

    def time_ns_at(self, steady_s: float) -> int:
        """The first time of recording at which `steady_s` has been reached."""
        return self._start_ns + int(steady_s * 1e9) + 1
