# From the repository's root: docker build -f deploy/Dockerfile -t pansr .
# docs/install.md says how to run it.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /ws

# Triton needs gcc and Python's headers at run time too. ROS's archive keeps only its newest
# packages, so their versions cannot be pinned.
COPY package.xml src/pansr_ros/
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc python3-dev python3-venv \
        "ros-$ROS_DISTRO-ffmpeg-image-transport-msgs" "ros-$ROS_DISTRO-mavros-msgs" \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install -y --from-paths src --ignore-src \
    && rm -rf /var/lib/apt/lists/*

COPY . src/pansr_ros
# hadolint ignore=SC1091
RUN --mount=type=cache,target=/root/.cache/pip \
    python3 -m venv --system-site-packages /opt/pansr-venv \
    && . "/opt/ros/$ROS_DISTRO/setup.bash" \
    && . /opt/pansr-venv/bin/activate \
    && pip install ./src/pansr_ros \
    && colcon build --cmake-args -DBUILD_TESTING=OFF \
    && python3 src/pansr_ros/deploy/check_install.py --device cpu \
    && rm -rf build log \
    && install -d -m 1777 /var/cache/pansr

# Models, compiled kernels and logs go into the volume. torch looks the user's name up, which
# fails under --user unless USER is set.
ENV PATH=/opt/pansr-venv/bin:$PATH \
    HOME=/var/cache/pansr \
    HF_HOME=/var/cache/pansr/huggingface \
    TRITON_CACHE_DIR=/var/cache/pansr/triton \
    USER=pansr
VOLUME /var/cache/pansr
USER 1000:1000

# On this signal, ros2 launch stops its nodes in order.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", ". /ws/install/setup.bash && exec \"$@\"", "pansr"]
CMD ["ros2", "launch", "pansr_ros", "pansr.launch.py"]
