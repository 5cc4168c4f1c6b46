"""One real node with a bow camera and an optional one to port, of different sizes and rates."""

import needs_ros  # noqa: F401
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from node_calls import set_parameter, status
from sensor_msgs.msg import CameraInfo

from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Camera, Scene, Weather
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY
from pansr_ros.harness.node_harness import node_command, running, running_node

BUOYS = (Body(BUOY, buoy(1.2), (18, 0)), Body(BUOY, buoy(1.2), (0, 14)))
# On calmer water, a buoy's red reflection may be unknown, and end the beam early.
SCENE = Scene(BUOYS, weather=Weather(waves=1))
VIEWS = {
    "bow": Camera(512, 384, position_m=(3, 0, 2)),
    "port": Camera(640, 360, position_m=(-2, 1, 2), yaw_rad=np.pi / 2),
}
PARAMETERS = {
    "model": "lite", "device": "cpu", "cameras": "[bow, port]", "mount": "parameters",
    "attitude": "fixed", "fixed_attitude_error_deg": 0.5, "frozen_after_s": 0, "max_age_s": 3,
    "bow.camera_xyz_m": [3, 0, 2], "port.camera_xyz_m": [-2, 1, 2],
    "port.camera_rpy_deg": [0, 0, 90], "port.required": False,
}  # fmt: skip
TOPICS = ["scan", "scan_frd", "healthy", "/tf"]
TOPICS += [f"{name}/{topic}" for name in VIEWS for topic in ("obstacles", "scan", "healthy")]


class Boat:
    def __init__(self, harness):
        self.harness = harness
        self.pictures = {name: render(SCENE, view).rgb for name, view in VIEWS.items()}
        self.cameras = {name: harness.add_camera(f"/{name}/image") for name in VIEWS}
        self.infos = {
            n: harness.node.create_publisher(CameraInfo, f"/{n}/camera_info", 1) for n in VIEWS
        }

    def run(self, names, until):
        """The bow camera sends far more than the model can take, the other a quarter of that."""
        self.harness.received.clear()
        for tick in range(2000):
            for name in names:
                if name == "bow" or tick % 4 == 0:
                    view = VIEWS[name]
                    self.infos[name].publish(
                        CameraInfo(width=view.width, height=view.height, k=view.matrix.ravel())
                    )
                    self.cameras[name].publish(self.harness.image(self.pictures[name]))
            self.harness.spin(0.02)
            if until(self.harness.received):
                return self.harness.received
        raise AssertionError("it never happened")

    def run_until_report(self, names, text):
        def is_reported(received):
            return any(text in s.message for m in received["diagnostics"][-1:] for s in m.status)

        return {s.name: s for s in self.run(names, is_reported)["diagnostics"][-1].status}


@pytest.fixture(scope="module")
def boat():
    with running_node(PARAMETERS, TOPICS) as harness:
        yield Boat(harness)


def test_cameras_in_one_namespace_do_not_share_a_calibration():
    # Before the other tests' node starts, which has the same name.
    remaps = ["-r", "bow/image:=/eyes/left", "-r", "port/image:=/eyes/right"]
    with running([*node_command(PARAMETERS), *remaps], []) as harness:
        harness.add_camera("/eyes/left")
        for name in VIEWS:
            assert (
                status(harness, f"{name} navigation")[1]["camera_info_topic"]
                == f"/{name}/camera_info"
            )


def beam(scan, degrees):
    return scan.ranges[round((np.radians(degrees) - scan.angle_min) / scan.angle_increment)]


def test_each_camera_has_its_own_results_and_none_starves(boat):
    received = boat.run(VIEWS, lambda got: len(got["port/scan"]) >= 8 and got["healthy"])
    assert len(received["bow/scan"]) >= 6
    for name, distance, degrees in (("bow", 14.6, 0), ("port", 12.8, 81.3)):
        array = received[f"{name}/obstacles"][-1]
        found = max(array.obstacles, key=lambda obstacle: obstacle.confidence)
        assert array.level_frame_id == f"pansr_level_{name}"
        assert found.range_m == pytest.approx(distance, rel=0.1)
        assert np.degrees(found.bearing_rad) == pytest.approx(degrees, abs=1)
    assert int(status(boat.harness, "bow camera")[1]["frames_skipped"]) > 0


def test_the_merged_scan_covers_both_from_the_base_frame(boat):
    received = boat.run(VIEWS, lambda got: len(got["port/scan"]) >= 3 and len(got["scan"]) >= 4)
    scan = received["scan"][-1]
    stamps = [(s.header.stamp.sec, s.header.stamp.nanosec) for s in received["scan"]]
    assert 14 < beam(scan, 0) < 17.7 and 11 < beam(scan, 90) < 13.7
    assert (
        min(beam(scan, -20), beam(scan, 110)) > 25
        and np.isnan([beam(scan, 45), beam(scan, -90)]).all()
    )
    assert beam(received["scan_frd"][-1], -90) < 13.7 and stamps == sorted(stamps)
    links = {
        t.child_frame_id: t.transform.translation for m in received["/tf"] for t in m.transforms
    }
    assert [links[f"pansr_level{n}"].x for n in ("", "_bow", "_port")] == pytest.approx([0, 3, -2])
    assert scan.header.frame_id == "pansr_level"


def test_an_optional_camera_may_die_and_return_but_a_required_one_stops_the_merged_scan(boat):
    reports = boat.run_until_report(["bow"], "publishing merged scans without port")
    assert "no frames on /port/image" in reports["pansr: port camera"].message
    received = boat.run(
        ["bow"], lambda got: len(got["scan"]) > 1 and got["healthy"] and got["port/healthy"]
    )
    assert np.isnan(beam(received["scan"][-1], 110)) and beam(received["scan"][-1], 0) < 17.7
    assert received["healthy"][-1].data and not received["port/healthy"][-1].data

    assert set_parameter(boat.harness, "port.required", True).successful
    reports = boat.run_until_report(["bow"], "no merged scans: none from port")
    assert reports["pansr: navigation"].level == DiagnosticStatus.ERROR
    received = boat.run(["bow"], lambda got: len(got["bow/scan"]) > 3 and got["healthy"])
    assert not received["scan"] and not received["healthy"][-1].data

    boat.harness.node.destroy_publisher(boat.cameras["port"])
    boat.cameras["port"] = boat.harness.add_camera("/port/image", reliable=False)
    assert beam(boat.run(VIEWS, lambda got: got["scan"])["scan"][-1], 90) < 13.7
    assert "deactivate" in set_parameter(boat.harness, "port.camera_xyz_m", [0, 0, 1]).reason
