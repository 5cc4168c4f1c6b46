"""The parameters that say where the camera is."""

from typing import Literal

from pydantic import Field

from pansr_core.support.settings import Settings

Triple = tuple[float, float, float]


class GeometrySettings(Settings):
    base_frame: str = Field("base_link", min_length=1, description="The boat's frame.")
    level_frame: str = Field(
        "pansr_level", min_length=1, description="The scans' frame, which goes on /tf."
    )
    water_z: float = Field(
        0.0, ge=-100, le=100, description="The water's height in base_frame, in metres."
    )
    mount: Literal["tf", "parameters"] = Field(
        "tf", description="Where the mounts come from: tf (/tf_static and /tf) or parameters."
    )
    camera_xyz_m: Triple = Field(
        (0.0, 0.0, 0.0), description="With mount parameters: the camera in base_frame."
    )
    camera_rpy_deg: Triple = Field(
        (0.0, 0.0, 0.0),
        description="With mount parameters: zeros look ahead; positive pitch looks down.",
    )
    camera_correction_rpy_deg: Triple = Field(
        (0.0, 0.0, 0.0),
        description="Turns the camera from its mount, about its own x ahead, y to port and z up.",
    )
    camera_height_m: float = Field(
        0.0, ge=0, le=200, description="The camera above the water at rest; 0 is by its mount."
    )
    imu_rpy_deg: Triple = Field(
        (0.0, 0.0, 0.0), description="With mount parameters: the IMU in base_frame."
    )
    image_geometry: Literal["auto", "rectified", "distorted"] = Field(
        "auto",
        description="rectified or distorted; auto is rectified if the topic says image_rect.",
    )
    own_boat_polygon: str = Field(
        "", description="The own boat in the picture, as '[[x, y], ...]' in fractions of its size."
    )
    own_boat_mask: str = Field("", description="A picture that is white where the own boat is.")
    attitude: Literal["auto", "imu", "odom", "horizon", "fixed"] = Field(
        "auto", description="The source of roll and pitch; auto is the first of these that exists."
    )
    use_accelerometer: bool = Field(
        True, description="Whether the IMU's accelerometer checks, or stands in for, the attitude."
    )
    time_offset_s: float = Field(
        0.0, ge=-10, le=10, description="Added to an image's stamp to get the time of its exposure."
    )
    attitude_error_deg: float = Field(
        0.5, ge=0.01, le=10, description="The standard deviation of measured roll and pitch."
    )
    fixed_attitude_error_deg: float = Field(
        2.0, ge=0.01, le=10, description="The same where they are not measured: the boat's rocking."
    )
    max_attitude_correction_deg: float = Field(
        4.0, ge=0, le=10, description="A picture that needs more beyond the stated error is blind."
    )
    min_range_m: float = Field(1.0, ge=0, le=50, description="The scans' range_min.")
    max_range_m: float = Field(200.0, ge=2, le=650, description="A cap on the usable range.")
