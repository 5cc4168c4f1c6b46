# docker compose -f deploy/compose.yaml up -d, with boat.yaml in the folder ~/boat.
name: pansr
services:
  pansr:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: pansr
    # Add your planner's launch arguments, the watchdog among them.
    command: ros2 launch pansr_ros pansr.launch.py params_file:=boat.yaml
    working_dir: ${HOME}/boat
    restart: unless-stopped
    # Fast DDS passes images through /dev/shm. It takes the host's network, the host's shared
    # memory, and the user that runs the camera's driver, or images are lost in silence.
    network_mode: host
    ipc: host
    user: "1000:1000"
    environment:
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
    volumes:
      # Under its own name, as boat.yaml gives the full paths of its masks.
      - ${HOME}/boat:${HOME}/boat:ro
      - cache:/var/cache/pansr
    # Remove this on a computer without an NVIDIA GPU.
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  cache:
