"""Writes the messages that we use of a package that ROS lacks here. The wire format is equal.

python make_messages.py FOLDER/vision_msgs (or mavros_msgs, or one in pansr_core.messages.foreign)
"""

import sys
from pathlib import Path

from pansr_core.messages.foreign import PACKAGES

# For testing the watchdog.
MAVROS = {
    "msg/State.msg": [
        "std_msgs/Header header",
        *(f"bool {name}" for name in ("connected", "armed", "guided", "manual_input")),
        "string mode",
        "uint8 system_status",
    ],
    "srv/SetMode.srv": ["uint8 base_mode", "string custom_mode", "---", "bool mode_sent"],
}

out = Path(sys.argv[1])
if out.name == "mavros_msgs":
    files = MAVROS
else:
    files = {f"msg/{name}.msg": fields for name, fields in PACKAGES[out.name].items()}
for name, fields in files.items():
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text("\n".join(fields) + "\n")
(out / "package.xml").write_text(f"""<package format="3">
<name>{out.name}</name><version>0.0.0</version><description>A stand-in</description>
<maintainer email="maintainers@pansr-ros.example">pansr_ros maintainers</maintainer>
<license>Apache-2.0</license>
<member_of_group>rosidl_interface_packages</member_of_group>
<export><build_type>ament_cmake</build_type></export></package>
""")
(out / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.20)
project({out.name})
foreach(p ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${{p}} REQUIRED)
endforeach()
rosidl_generate_interfaces({out.name} {" ".join(files)}
  DEPENDENCIES std_msgs geometry_msgs)
ament_package()
""")
