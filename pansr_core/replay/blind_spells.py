"""When the boat had no scan to steer by, why, and what its camera showed."""

from collections.abc import Sequence
from dataclasses import replace

from pansr_core.errors import without_figures
from pansr_core.pipeline.frames import Frame, Perception
from pansr_core.replay.gallery import Gallery
from pansr_core.report.pictures import thumbnail
from pansr_core.report.trip import MOST_SPELL_PICTURES, BlindSpell

_MOST_CAUSES = 10
_PICTURE_SIDE_PX = 240


class BlindSpellLog:
    """Health is given at each tick of the topic `healthy`, and around each frame in between."""

    def __init__(self) -> None:
        self.spells: list[BlindSpell] = []
        self._gallery = Gallery(MOST_SPELL_PICTURES)
        self._newest: dict[str, Perception] = {}  # by camera
        self._has_been_healthy = False
        # Of the spell that goes on:
        self._spell: BlindSpell | None = None
        self._was_published = False
        self._frame: Frame | None = None
        self._frame_shows_fault = False

    def add_frame(self, perception: Perception) -> None:
        self._newest[perception.frame.camera] = perception

    def add_health(
        self, time_s: float, causes: list[str], blind_cameras: Sequence[str], is_tick: bool
    ) -> None:
        """`causes` are the diagnostics' while the boat is not healthy, and else empty."""
        if not causes:
            self._has_been_healthy = True
            # Once `healthy` has said false, the boat believes that until the next tick.
            if self._spell and (is_tick or not self._was_published):
                self._spell.end_s = time_s
                self._offer_picture()
                self._spell = None
            return

        seen = [self._newest[camera] for camera in blind_cameras if camera in self._newest]
        if self._spell is None:
            is_starting_up = not self._has_been_healthy and not seen
            if is_starting_up and not is_tick:
                return
            self._spell = BlindSpell(time_s, time_s)
            self.spells.append(self._spell)
            self._was_published = False
            self._frame = None
            self._frame_shows_fault = False
        self._spell.end_s = time_s
        self._was_published |= is_tick
        _add_causes(self._spell, causes)
        self._choose_frame(seen)

    def pictured_spells(self) -> list[BlindSpell]:
        """All of them, the longest with their pictures."""
        self._offer_picture()
        pictures = self._gallery.pictures()
        return [replace(spell, jpeg=pictures.get(spell)) for spell in self.spells]

    def _choose_frame(self, newest_of_blind_cameras: list[Perception]) -> None:
        """The first that gave no scan; failing that, the last before the camera fell silent."""
        for perception in newest_of_blind_cameras:
            shows_fault = perception.navigation.scan is None
            if self._frame is None or (shows_fault and not self._frame_shows_fault):
                self._frame = perception.frame
                self._frame_shows_fault = shows_fault

    def _offer_picture(self) -> None:
        spell = self._spell
        frame = self._frame
        if spell and frame:
            spell.camera = frame.camera
            spell.picture_s = frame.started_s
            rank = (-spell.duration_s,)
            self._gallery.offer(
                spell, rank, lambda: thumbnail(frame.rgb, _PICTURE_SIDE_PX), retake=True
            )


def _add_causes(spell: BlindSpell, causes: list[str]) -> None:
    known = {without_figures(cause) for cause in spell.causes}
    new = [cause for cause in causes if without_figures(cause) not in known]
    if len(spell.causes) < _MOST_CAUSES:
        spell.causes += new
