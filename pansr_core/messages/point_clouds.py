"""sensor_msgs/PointCloud2 to returns."""

from typing import Any

import numpy as np

from pansr_core.errors import PansrError
from pansr_core.navigation.ranging.range_sensors import Returns

MOST_POINTS = 4_000_000

# By PointField's datatype.
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
# The names under which drivers give each point's time.
_TIME_FIELDS = ("t", "time", "timestamp", "time_stamp", "offset_time")
_LONGEST_SWEEP_S = 0.25


def decode_cloud(message: Any, stamp_s: float) -> Returns:
    """Of any field layout, organised or not. `stamp_s` is the header's."""
    count = message.height * message.width
    if count > MOST_POINTS:
        raise PansrError(f"the cloud has {count} points, and the most is {MOST_POINTS}")
    xyz_m = np.empty((3, count), np.float32)
    if count == 0:
        return Returns(xyz_m)

    fields = {field.name.lower(): field for field in message.fields}
    for axis, name in enumerate("xyz"):
        if name not in fields:
            raise PansrError(f"the cloud has no field '{name}', only: {', '.join(fields)}")
        values = _column(message, fields[name])
        if values.dtype.kind != "f":
            raise PansrError(f"the cloud's field '{name}' must be float32 or float64 metres")
        with np.errstate(over="ignore", invalid="ignore"):
            xyz_m[axis].reshape(values.shape)[:] = values

    for name in _TIME_FIELDS:
        if name in fields and fields[name].datatype in _TYPES:
            return Returns(xyz_m, _delays_s(_column(message, fields[name]), stamp_s))
    return Returns(xyz_m)


def _column(message: Any, field: Any) -> np.ndarray:
    """[height, width]: a view of one field of every point."""
    if field.datatype not in _TYPES:
        raise PansrError(f"the cloud's field '{field.name}' has the unknown type {field.datatype}")
    dtype = np.dtype((">" if message.is_bigendian else "<") + _TYPES[field.datatype])
    if field.offset + dtype.itemsize > message.point_step:
        raise PansrError(
            f"the cloud's field '{field.name}' lies outside its point_step of {message.point_step}"
        )
    data = np.frombuffer(message.data, np.uint8)
    row_bytes = message.width * message.point_step
    # Filters often leave row_step unset, or as it was before they dropped points.
    is_packed = len(data) == message.height * row_bytes
    row_step = row_bytes if is_packed else max(message.row_step, row_bytes)
    needed = (message.height - 1) * row_step + row_bytes
    if len(data) < needed:
        raise PansrError(f"the cloud has {len(data)} bytes, but its points need {needed}")
    shape = (message.height, message.width)
    return np.ndarray(shape, dtype, data, field.offset, (row_step, message.point_step))


def _delays_s(times: np.ndarray, stamp_s: float) -> np.ndarray | None:
    """From seconds or nanoseconds, since the stamp or since the epoch; None if none of these."""
    is_absolute = times.dtype.itemsize == 8
    values: np.ndarray = times.astype(np.float64 if is_absolute else np.float32).ravel()
    earliest = float(values.min())
    latest = float(values.max())
    for unit_s in (1.0, 1e-9):
        for origin_s in (0.0, stamp_s):
            first_s = earliest * unit_s - origin_s
            last_s = latest * unit_s - origin_s
            if -_LONGEST_SWEEP_S <= first_s < last_s <= _LONGEST_SWEEP_S:
                return (values * unit_s - origin_s).astype(np.float32, copy=False)
    return None
