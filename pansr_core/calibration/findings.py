"""What was found for each value, and whether it replaces the one that was given."""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration.estimate import Estimate

_DECIMALS = {"°": 2, " s": 3, " m": 2}


class Finding(NamedTuple):
    name: str
    unit: str
    given: float | None
    estimate: Estimate | None = None
    is_taken: bool = False
    advice: str = ""  # why it is not determined, and what to do

    @property
    def value(self) -> float | None:
        """The one to use from now on."""
        return self.estimate.value if self.estimate and self.is_taken else self.given

    @property
    def verdict(self) -> str:
        if self.advice:
            return "not determined"
        return "written" if self.is_taken else "confirmed"

    def formatted(self, value: float | None) -> str:
        decimals = _DECIMALS[self.unit]
        return (
            "unknown" if value is None else f"{round(value, decimals) + 0:.{decimals}f}{self.unit}"
        )

    @property
    def measurement(self) -> str:
        if self.estimate is None:
            return ""
        value, uncertainty, _ = self.estimate
        return f"{self.formatted(value)} ± {self.formatted(uncertainty)}"

    def sentence(self) -> str:
        given = self.formatted(self.given)
        if self.estimate is None or self.advice:
            return f"{self.name}: not determined, left {given}: {self.advice}"
        change = f"was {given}" if self.is_taken else f"confirms {given}, which is kept"
        return f"{self.name}: {self.measurement} from {self.estimate.source}; {change}"


class Findings(NamedTuple):
    """One camera's. The angles are of its body frame on its carrier."""

    roll: Finding
    pitch: Finding
    yaw: Finding
    offset: Finding
    height: Finding

    @classmethod
    def given(cls, rpy_rad: np.ndarray, offset_s: float, height_m: float | None) -> "Findings":
        roll_deg, pitch_deg, yaw_deg = np.degrees(rpy_rad).tolist()
        return cls(
            Finding("roll", "°", roll_deg),
            Finding("pitch", "°", pitch_deg),
            Finding("yaw", "°", yaw_deg),
            Finding("time offset", " s", offset_s),
            Finding("height", " m", height_m),
        )

    @property
    def rpy_rad(self) -> np.ndarray:
        return np.radians([angle.value or 0 for angle in (self.roll, self.pitch, self.yaw)])

    @property
    def offset_s(self) -> float:
        return self.offset.value or 0

    def undetermined(self, advice: object, *names: str) -> "Findings":
        """With the given values for these fields."""
        changes = {"estimate": None, "is_taken": False, "advice": str(advice)}
        return self._replace(**{name: getattr(self, name)._replace(**changes) for name in names})


def judged(
    unknown: Finding, estimate: Estimate, limit: float, advice: str, keeps_given: bool = False
) -> Finding:
    """An uncertainty up to `limit` determines a value; three times that still refutes the given.

    With `keeps_given`, a given value within the uncertainty stays: a tape may well be better.
    """
    unknown = Finding(unknown.name, unknown.unit, unknown.given)
    found = unknown._replace(estimate=estimate)
    is_admitted = unknown.given is not None and estimate.admits(unknown.given)
    if estimate.uncertainty <= limit:
        return found._replace(is_taken=not (keeps_given and is_admitted))
    error = abs(estimate.value - unknown.given) if unknown.given is not None else 0
    if estimate.uncertainty <= 3 * limit and error > 1.5 * estimate.uncertainty:
        return found._replace(is_taken=True)
    uncertainty = unknown.formatted(min(estimate.uncertainty, 180))
    return unknown._replace(advice=f"it is known only to ± {uncertainty}: {advice}")
