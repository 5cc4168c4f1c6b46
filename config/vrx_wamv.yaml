# The WAM-V of the VRX simulator, with its default sensors. See docs/simulator.md.
/**/pansr:
  ros__parameters:
    use_sim_time: true
    image_topic: /wamv/sensors/cameras/front_left_camera_sensor/optical/image_raw
    imu_topic: /wamv/sensors/imu/imu/data
    points_topic: /wamv/sensors/lidars/lidar_wamv_sensor/points
    # Only a WAM-V that is built with ground_truth_enabled has it.
    odom_topic: /wamv/sensors/position/ground_truth_odometry
    base_frame: wamv/wamv/base_link
    # base_link is level with the bottom of the pontoons, so this is their draught.
    water_z: 0.09
    # The pontoons' noses show in the picture's lower corners.
    own_boat_polygon: >-
      [[0, 1], [0, 0.9], [0.14, 0.68], [0.3, 0.68], [0.3, 1],
      [0.76, 1], [0.76, 0.68], [0.92, 0.68], [1, 0.8], [1, 1]]
    own_boat_box_m: [-3.0, 2.8, 1.4]
