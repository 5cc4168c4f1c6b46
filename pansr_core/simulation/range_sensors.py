"""A spinning lidar and a stereo camera on the simulated boat."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pansr_core.messages.basics import Make
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.rays import cast_rays
from pansr_core.simulation.scene import Camera, Scene

LIDAR_MOUNT = Pose(np.eye(3), np.array([-0.4, 0, 2.3]))

_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("t", "<u4")])
_FLOAT32 = 7  # PointField's
_UINT32 = 6
_FOAM_RANGE_M = 25.0  # water reflects nothing back at a flatter angle
_STEREO_ERROR_PER_M = 0.002


class Lidar(NamedTuple):
    """By default 131,072 rays, ten times a second."""

    rings: int = 128
    columns: int = 1024
    field_of_view_rad: float = np.radians(45)  # from top to bottom
    sweep_s: float = 0.1
    max_range_m: float = 120
    noise_m: float = 0.03
    dropped_share: float = 0.1  # of the rays that hit something
    foam_share: float = 0.03  # of the rays that hit near water
    wake_height_m: float = 0.15
    spray_share: float = 0.002  # of all rays: droplets 2 to 6 m away
    mount: Pose = LIDAR_MOUNT  # in the base frame


def sweep(
    scene: Scene,
    lidar: Lidar,
    boat_at: Callable[[float], Boat],
    start_s: float,
    random: np.random.Generator,
) -> np.ndarray:
    """[rings, columns] of x, y, z in the lidar's frame, and t in nanoseconds from `start_s`.

    The boat moves on during the sweep. A ray without a return is NaN.
    """
    azimuths = np.linspace(-np.pi, np.pi, lidar.columns, endpoint=False)
    elevations = np.linspace(0.5, -0.5, lidar.rings)[:, None] * lidar.field_of_view_rad
    level = np.cos(elevations)
    rising = np.sin(elevations) * np.ones_like(azimuths)
    rays = np.stack([level * np.cos(azimuths), level * np.sin(azimuths), rising], axis=2)

    delays_s = np.linspace(0, lidar.sweep_s, lidar.columns, endpoint=False)
    poses = [boat_at(start_s + delay_s).pose.then(lidar.mount) for delay_s in delays_s]
    rotations = np.array([pose.rotation for pose in poses])
    directions = np.einsum("cij,rcj->rci", rotations, rays).reshape(-1, 3)
    origins_m = np.tile([pose.position for pose in poses], (lidar.rings, 1))
    times_s = np.tile(start_s + delays_s, lidar.rings)

    count = len(directions)
    distances_m = cast_rays(scene, origins_m, directions, times_s)
    crests_m = random.uniform(0, lidar.wake_height_m, count)
    to_water_m = (origins_m[:, 2] - crests_m) / np.maximum(-directions[:, 2], 1e-9)
    is_foam = (to_water_m < _FOAM_RANGE_M) & (random.random(count) < lidar.foam_share)
    distances_m = np.minimum(distances_m, np.where(is_foam, to_water_m, np.inf))
    droplets_m = random.uniform(2, 6, count)
    is_spray = (droplets_m < to_water_m) & (random.random(count) < lidar.spray_share)
    distances_m = np.minimum(distances_m, np.where(is_spray, droplets_m, np.inf))
    distances_m += random.normal(0, lidar.noise_m, count)
    is_lost = (distances_m > lidar.max_range_m) | (random.random(count) < lidar.dropped_share)
    distances_m[is_lost] = np.nan

    points = np.empty((lidar.rings, lidar.columns), _POINT)
    for axis, name in enumerate("xyz"):
        points[name] = rays[..., axis] * distances_m.reshape(points.shape)
    points["t"] = delays_s * 1e9
    return points


def sweep_message(make: Make, header: Any, points: np.ndarray) -> Any:
    """A PointCloud2 of what `sweep` gives."""
    fields = [
        make("sensor_msgs/PointField", name=name, offset=4 * place, datatype=kind, count=1)
        for place, (name, kind) in enumerate(zip("xyzt", [_FLOAT32] * 3 + [_UINT32], strict=True))
    ]
    (height, width) = points.shape
    return make(
        "sensor_msgs/PointCloud2",
        header=header,
        height=height,
        width=width,
        fields=fields,
        point_step=points.itemsize,
        row_step=points.itemsize * width,
        data=points.ravel().view(np.uint8),
    )


def depth_image(
    scene: Scene, camera: Camera, time_s: float, random: np.random.Generator
) -> np.ndarray:
    """[H, W] float32 metres along the optical axis, with a stereo camera's noise.

    The water's surface is measured too; the sky is NaN.
    """
    rows, columns = np.mgrid[: camera.height, : camera.width]
    pixels = np.column_stack([columns.ravel(), rows.ravel(), np.ones(rows.size)])
    rays = pixels @ camera.pixel_to_ray.T
    lengths = np.linalg.norm(rays, axis=1)
    directions = rays / lengths[:, None]
    origins_m = np.tile(camera.position_m, (len(rays), 1))
    distances_m = cast_rays(scene, origins_m, directions, np.full(len(rays), time_s))
    to_water_m = camera.position_m[2] / np.maximum(-directions[:, 2], 1e-9)
    depths_m = np.minimum(distances_m, to_water_m) / lengths
    depths_m[depths_m > 1000] = np.nan
    # The error is one of disparity, so it grows with the square of the depth.
    disparities = 1 / depths_m + random.normal(0, _STEREO_ERROR_PER_M, len(rays))
    depths_m = np.where(disparities > 0, 1 / disparities, np.nan)
    return depths_m.reshape(rows.shape).astype(np.float32)


def depth_message(make: Make, header: Any, depths_m: np.ndarray) -> Any:
    """A 32FC1 Image of what `depth_image` gives."""
    (height, width) = depths_m.shape
    return make(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding="32FC1",
        step=4 * width,
        data=depths_m.ravel().view(np.uint8),
    )
