"""Writes the messages that we use of a package that ROS lacks here. The wire format is equal.

python make_messages.py FOLDER/vision_msgs (or another of pansr_core.messages.foreign)
"""

import sys
from pathlib import Path

from pansr_core.messages.foreign import PACKAGES

out = Path(sys.argv[1])
messages = PACKAGES[out.name]
(out / "msg").mkdir(parents=True, exist_ok=True)
for name, fields in messages.items():
    (out / "msg" / f"{name}.msg").write_text("\n".join(fields) + "\n")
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
rosidl_generate_interfaces({out.name} {" ".join(f"msg/{name}.msg" for name in messages)}
  DEPENDENCIES std_msgs geometry_msgs)
ament_package()
""")
