# The collision monitor for Humble, whose bring-up does not start one. The costmaps of nav2.yaml
# work as they are. See docs/nav2.md.
collision_monitor:
  ros__parameters:
    # The monitor's launch file can only replace a value that is here.
    use_sim_time: false
    base_frame_id: base_link
    odom_frame_id: odom
    # Humble's bring-up sends the smoother's and the recoveries' commands to cmd_vel, so the
    # monitor comes after that topic, and the thrusters must not read it.
    cmd_vel_in_topic: cmd_vel
    cmd_vel_out_topic: cmd_vel_checked
    transform_tolerance: 0.5
    # An older scan is ignored, and the boat goes on: only the watchdog stops it then.
    source_timeout: 1.0
    polygons: [stop, slow]
    stop:
      type: polygon
      points: [8.0, 2.0, 8.0, -2.0, 0.0, -2.0, 0.0, 2.0]
      action_type: stop
      # It acts on more points than this, and a buoy may be a single beam.
      max_points: 0
    slow:
      type: polygon
      points: [20.0, 4.0, 20.0, -4.0, 0.0, -4.0, 0.0, 4.0]
      action_type: slowdown
      slowdown_ratio: 0.4
      max_points: 0
    observation_sources: [pansr]
    pansr:
      type: scan
      topic: /pansr/scan
