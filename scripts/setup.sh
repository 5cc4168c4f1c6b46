#!/usr/bin/env bash
# Makes .venv, and builds the package in .ros: against the ROS that is sourced, else against
# the ROS wheels of WHEELS (jazzy or kilted). Afterwards `. .ros/env.sh` gives a ready shell.
set -eo pipefail
cd "$(dirname "$0")/.."
root=$PWD wheels=scripts/ros_wheels distro=${WHEELS:-jazzy}

if [ -n "$ROS_DISTRO" ] && [ "$PANSR_ROS_WHEELS" != 1 ]; then ros=sourced-$ROS_DISTRO; else ros=wheels-$distro; fi
wanted="$ros $root $(cat setup.py "$0" $wheels/*.txt 2>/dev/null | cksum)"
previous=$(cat .venv/pansr-setup 2>/dev/null || true)
if [ -n "$previous" ] && [ "${previous%% *}" != "$ros" ]; then
  echo "This checkout was set up for ${previous%% *}, not $ros: run 'make clean' first." >&2
  exit 1
fi

if [ "$previous" != "$wanted" ]; then
  echo "Installing into .venv ($ros). The first time takes some minutes."
  # A system ROS keeps part of what rclpy needs among the system's packages.
  python3 -m venv $([[ $ros = sourced* ]] && echo --system-site-packages) .venv
  pip=(.venv/bin/python -m pip install --quiet)
  # A torch that is already there, such as a Jetson's, is kept.
  .venv/bin/python -c 'import torchvision' 2>/dev/null || "${pip[@]}" torch==2.14.1 torchvision==0.29.1
  "${pip[@]}" --editable '.[dev,export,train]'
  if [[ $ros = wheels* ]]; then
    "${pip[@]}" -r "$wheels/requirements-$distro.txt" -c "$wheels/constraints-$distro.txt"
    # The wheels' CMake files name include folders of the machine that built them.
    sed -i 's#"/opt/python/[^"]*"#""#' .venv/share/*/cmake/*generator_pyExport.cmake
  else
    "${pip[@]}" colcon-common-extensions
  fi
  echo "$wanted" > .venv/pansr-setup
fi

mkdir -p .ros/src
{
  printf '. %q\n' "$root/.venv/bin/activate"
  if [[ $ros = wheels* ]]; then
    echo 'export PANSR_ROS_WHEELS=1 AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV'
  fi
} > .ros/env.sh
. .ros/env.sh
cd .ros
for package in vision_msgs tf2_msgs ffmpeg_image_transport_msgs mavros_msgs; do
  [ -d src/$package ] || python -c "import $package" 2>/dev/null ||
    python "$root/$wheels/make_messages.py" src/$package
done
python -m colcon build --base-paths src "$root" --cmake-args -DPython3_EXECUTABLE="$root/.venv/bin/python"
printf '. %q\n' "$root/.ros/install/local_setup.bash" >> env.sh
