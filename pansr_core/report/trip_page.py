"""The report of a replay: one page, which needs no other file than the videos beside it."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from pansr_core.report.trip import MOST_SPELL_ROWS, MOST_TRACK_PATHS, Trip
from pansr_core.report.trip_charts import route_map, timeline

TEMPLATE = "trip.html"
_SCRIPTS = ("player.js", "charts.js", "timeline.js", "map.js")


def trip_variables(trip: Trip) -> dict[str, Any]:
    """What the template needs, besides what every report has."""
    longest = sorted(trip.spells, key=lambda spell: -spell.duration_s)[:MOST_SPELL_ROWS]
    listed_spells = sorted(longest, key=lambda spell: spell.start_s)
    scripts = [get_plotlyjs()]
    scripts += [Path(__file__).with_name(name).read_text("utf-8") for name in _SCRIPTS]
    return {
        "trip": trip,
        "listed_spells": listed_spells,
        "most_track_paths": MOST_TRACK_PATHS,
        "charts": {"timeline": timeline(trip), "map": route_map(trip, listed_spells)},
        "scripts": scripts,
        "script_hashes": [_hash_source(script) for script in scripts],
    }


def _hash_source(script: str) -> str:
    """For the Content-Security-Policy, which lets no other script run."""
    digest = hashlib.sha256(script.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
