"""One level frame within another. Places on the water are complex: x + iy in metres."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.scans.free_water import BEAMS, Scan, finished_scan, shorten

HALF_BEAM_RAD = 0.99 * np.pi / BEAMS  # so that an end that has not moved stays in its one beam


class Placement(NamedTuple):
    origin_m: complex = 0
    turn: complex = 1  # of unit length

    @classmethod
    def of(cls, ego: EgoState) -> "Placement":
        return cls(complex(*ego.position_m), np.exp(1j * (ego.heading_rad or 0)))

    def to_parent(self, places_m: np.ndarray) -> np.ndarray:
        return self.origin_m + self.turn * places_m

    def from_parent(self, places_m: np.ndarray) -> np.ndarray:
        return (places_m - self.origin_m) / self.turn

    def then(self, child: "Placement") -> "Placement":
        return Placement(self.origin_m + self.turn * child.origin_m, self.turn * child.turn)

    def inverse(self) -> "Placement":
        return Placement(-self.origin_m / self.turn, 1 / self.turn)


def motion_between(then: EgoState, now: EgoState) -> Placement | None:
    """The earlier level frame in the later one; None if their sources differ or have jumped."""
    if (then.frame, then.epoch) != (now.frame, now.epoch):
        return None
    if (then.heading_rad is None) != (now.heading_rad is None):
        return None
    return Placement.of(now).inverse().then(Placement.of(then))


def beam_ends(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """The places [N] at which beams end, and half the beams' widths there in metres."""
    is_ended = np.isfinite(scan.ranges)
    ranges_m = scan.ranges[is_ended]
    return ranges_m * np.exp(1j * scan.bearings[is_ended]), ranges_m * HALF_BEAM_RAD


def end_beams_at(beams: np.ndarray, places_m: np.ndarray, radii_m: np.ndarray) -> None:
    """Shortens the ranges [BEAMS] in place, for discs in their level frame."""
    ranges_m = np.maximum(np.abs(places_m), 0.1)
    shorten(beams, np.angle(places_m), np.minimum(radii_m / ranges_m, 1), ranges_m)


def with_obstacles(scan: Scan, places_m: np.ndarray, radii_m: np.ndarray) -> Scan:
    """Beams only get shorter. One that was out of view may now end, but is never free."""
    beams = np.where(np.isnan(scan.ranges), np.inf, scan.ranges).astype(np.float32)
    end_beams_at(beams, places_m, radii_m)
    return finished_scan(beams, ~np.isnan(scan.ranges), scan.range_min, scan.range_max)


def moved_scan(scan: Scan, placement: Placement) -> Scan:
    """As seen from the parent frame, a short way off. No obstacle seems farther than it did."""
    beams_turned = round(np.angle(placement.turn) * BEAMS / (2 * np.pi))
    turned = scan._replace(ranges=np.roll(scan.ranges, beams_turned))
    places_m, radii_m = beam_ends(scan)
    return with_obstacles(turned, placement.to_parent(places_m), radii_m)
