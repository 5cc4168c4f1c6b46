"""Stamps that must not be steered by."""

from pansr_core.navigation.faults import BlindError

_MOST_LEAD_S = 0.25


def check_clock(stamp_s: float, now_s: float, waited_s: float, max_age_s: float) -> None:
    """`waited_s` is how long ago the frame arrived."""
    age_s = now_s - stamp_s
    if stamp_s == 0:
        raise BlindError("clock fault: the image's stamp is zero")
    if age_s < -_MOST_LEAD_S:
        raise BlindError(
            f"clock fault: the image's stamp is {-age_s:.1f} s in the future; "
            "synchronise the camera's clock, or check use_sim_time"
        )
    if age_s - waited_s > max_age_s:
        raise BlindError(
            f"clock fault or stale frame: it arrived {age_s - waited_s:.1f} s after its stamp; "
            "synchronise the camera's clock, or set use_sim_time for a bag"
        )
    if age_s > max_age_s:
        raise BlindError(
            f"stale result: it is {age_s:.1f} s old and max_age_s is {max_age_s:g}; "
            "use a faster model or a smaller short_side"
        )
