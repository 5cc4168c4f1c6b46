# A boat with ArduPilot and mavros. Copy this, and fill in the camera. See docs/ardupilot.md.
/**/pansr:
  ros__parameters:
    image_topic: /camera/image_raw
    # Not data_raw, which has no orientation.
    imu_topic: /mavros/imu/data
    # It is silent until the autopilot knows its position.
    odom_topic: /mavros/local_position/odom
    # mavros gives both in this frame, which lies at the autopilot.
    base_frame: base_link

    # If a URDF publishes the camera's mount, set this to tf.
    mount: parameters
    # From the autopilot, in metres: ahead, to port, up.
    camera_xyz_m: [0.0, 0.0, 0.0]
    # Positive pitch looks down.
    camera_rpy_deg: [0.0, 0.0, 0.0]
    # The water's height from the autopilot, in metres: negative if the autopilot is above it.
    # There are no scans until these put the camera above the water.
    water_z: 0.0
