"""The pipeline's two times. The node gives ROS's and the machine's; the replay, the bag's."""

from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float:
        """The time that stamps are judged against. It may stand still or jump."""

    def steady_s(self) -> float:
        """Time that only runs on, for timeouts and rates."""
