"""The parameters of the local map."""

from pydantic import Field

from pansr_core.support.settings import Settings


class MapSettings(Settings):
    map_memory_s: float = Field(
        30.0, ge=0, le=600, description="How long an obstacle out of view goes on ending beams."
    )
    map_short_memory_s: float = Field(
        3.0, ge=0, le=60, description="The same without odometry, and for the map's free water."
    )
    map_size_m: float = Field(100.0, ge=10, le=500, description="The side of the published map.")
    map_resolution_m: float = Field(0.5, ge=0.1, le=10, description="The side of its cells.")
