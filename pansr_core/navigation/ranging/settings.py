"""The parameters of the lidar and the depth camera."""

from typing import Literal

from pydantic import Field, field_validator

from pansr_core.navigation.geometry.settings import Triple
from pansr_core.support.settings import Settings


class RangeSettings(Settings):
    range_sensors: Literal["auto", "lidar", "depth", "both", "none"] = Field(
        "auto", description="Which to use and to miss if silent; auto is those that were heard."
    )
    lidar_xyz_m: Triple = Field(
        (0.0, 0.0, 0.0), description="With mount parameters: the lidar in base_frame."
    )
    lidar_rpy_deg: Triple = Field(
        (0.0, 0.0, 0.0), description="With mount parameters: the cloud's axes in base_frame."
    )
    lidar_time_offset_s: float = Field(
        0.0, ge=-10, le=10, description="Added to a cloud's stamp to get the time of its sweep."
    )
    depth_xyz_m: Triple = Field(
        (0.0, 0.0, 0.0), description="With mount parameters: the depth camera in base_frame."
    )
    depth_rpy_deg: Triple = Field(
        (0.0, 0.0, 0.0), description="With mount parameters: as camera_rpy_deg, for depth."
    )
    depth_max_range_m: float = Field(
        20.0, ge=1, le=200, description="Depths beyond this are too noisy to use."
    )
    own_boat_box_m: Triple = Field(
        (-1.5, 1.5, 1.0),
        description="The stern's x, the bow's x and half the beam: returns within do not count.",
    )
    wake_height_m: float = Field(
        0.25, ge=0, le=5, description="Lower returns are taken for waves and wake."
    )
    clearance_m: float = Field(
        0.0,
        ge=0,
        le=100,
        description="The boat passes under higher returns; 0 is 1 m above its highest sensor.",
    )

    @field_validator("own_boat_box_m")
    @classmethod
    def _is_a_box(cls, box: Triple) -> Triple:
        if box[0] > box[1] or box[2] < 0:
            raise ValueError("must be the stern's x, the bow's x and half the beam, in this order")
        return box
