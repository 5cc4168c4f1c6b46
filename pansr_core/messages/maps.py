"""The local map as a message."""

from typing import Any

from pansr_core.messages.basics import Make, point
from pansr_core.navigation.map.occupancy import OccupancyGrid


def map_message(make: Make, header: Any, grid: OccupancyGrid) -> Any:
    origin = make(
        "geometry_msgs/Pose",
        position=point(make, (grid.corner_m.real, grid.corner_m.imag)),
        orientation=make("geometry_msgs/Quaternion", w=1.0),
    )
    height, width = grid.cells.shape
    info = make(
        "nav_msgs/MapMetaData",
        map_load_time=header.stamp,
        resolution=grid.resolution_m,
        width=width,
        height=height,
        origin=origin,
    )
    return make("nav_msgs/OccupancyGrid", header=header, info=info, data=grid.cells.ravel())
