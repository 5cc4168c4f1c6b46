"""Pictures of only those tracks or blind spells that the report will show."""

from collections.abc import Callable, Hashable

Rank = tuple[float, ...]  # the lowest comes first
_SPARE = 1.25  # so that it is sorted only now and then


class Gallery:
    """Keeps a JPEG for each of the `most` first-ranked keys. A key's rank may only improve."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: dict[Hashable, tuple[Rank, bytes]] = {}
        self._cutoff: Rank | None = None

    def offer(self, key: Hashable, rank: Rank, take: Callable[[], bytes], retake: bool) -> None:
        """`take` is called only if the picture may be shown, and is missing or to be retaken."""
        entry = self._entries.get(key)
        if entry is None and self._cutoff is not None and rank >= self._cutoff:
            return
        jpeg = take() if entry is None or retake else entry[1]
        self._entries[key] = (rank, jpeg)
        if len(self._entries) > _SPARE * self._most:
            self._trim()

    def pictures(self) -> dict[Hashable, bytes]:
        self._trim()
        return {key: jpeg for key, (_, jpeg) in self._entries.items()}

    def _trim(self) -> None:
        if len(self._entries) > self._most:
            kept = sorted(self._entries, key=lambda key: self._entries[key][0])[: self._most]
            self._entries = {key: self._entries[key] for key in kept}
            self._cutoff = self._entries[kept[-1]][0]
