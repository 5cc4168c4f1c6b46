# Every parameter of the node, at its default. Copy this file and pass it as params_file.
/**/pansr:
  ros__parameters:
    # auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder. auto is lars-r50 on
    # a GPU and lite otherwise.
    model: auto
    # auto, cpu, cuda or cuda:N; for ONNX models also tensorrt.
    device: auto
    # auto (the fastest that works), float16, float32, or plain (float32, untuned).
    precision: auto
    # Of the network's input; 0 is the model's own. From 0 to 2160.
    short_side: 0
    # raw reads the image topic itself; compressed, ffmpeg and foxglove read the topic of that name
    # under it.
    image_transport: raw
    # The bits that a 16-bit image uses; 0 is the most seen so far. From 0 to 16.
    image_bits: 0
    # Less confident obstacles are dropped; -1 is the model's own. From -1 to 1.
    min_confidence: -1.0
    # The most frames to process each second; 0 is no limit. From 0 to 1000.
    max_rate_hz: 0.0
    # Their names, such as [bow, port]; [''] is one camera without a name.
    cameras: [""]
    # Whether the merged scan stops when a camera is blind.
    required: true
    # A longer frame ends the process; 0 fits the model's speed. From 0 to 3600.
    stuck_after_s: 0.0
    # How often the scan for mavros is sent. From 3 to 50.
    scan_frd_rate_hz: 10.0
    # Configure and activate without a lifecycle manager.
    autostart: true
    # The camera's image topic; empty is image.
    image_topic: ""
    # Its CameraInfo; empty is beside the image.
    camera_info_topic: ""
    # The boat's sensor_msgs/Imu; empty is imu.
    imu_topic: ""
    # The boat's nav_msgs/Odometry; empty is odom.
    odom_topic: ""
    # A lidar's PointCloud2; empty is points.
    points_topic: ""
    # A depth camera's Image; empty is depth.
    depth_topic: ""
    # Its CameraInfo; empty is beside the depth.
    depth_info_topic: ""
    # The boat's frame.
    base_frame: base_link
    # The scans' frame, which goes on /tf.
    level_frame: pansr_level
    # The water's height in base_frame, in metres. From -100 to 100.
    water_z: 0.0
    # Where the mounts come from: tf (/tf_static and /tf) or parameters.
    mount: tf
    # With mount parameters: the camera in base_frame.
    camera_xyz_m: [0.0, 0.0, 0.0]
    # With mount parameters: zeros look ahead; positive pitch looks down.
    camera_rpy_deg: [0.0, 0.0, 0.0]
    # Turns the camera from its mount, about its own x ahead, y to port and z up.
    camera_correction_rpy_deg: [0.0, 0.0, 0.0]
    # The camera above the water at rest; 0 is by its mount. From 0 to 200.
    camera_height_m: 0.0
    # With mount parameters: the IMU in base_frame.
    imu_rpy_deg: [0.0, 0.0, 0.0]
    # rectified or distorted; auto is rectified if the topic says image_rect.
    image_geometry: auto
    # The own boat in the picture, as '[[x, y], ...]' in fractions of its size.
    own_boat_polygon: ""
    # A picture that is white where the own boat is.
    own_boat_mask: ""
    # The source of roll and pitch; auto is the first of these that exists.
    attitude: auto
    # Whether the IMU's accelerometer checks, or stands in for, the attitude.
    use_accelerometer: true
    # Added to an image's stamp to get the time of its exposure. From -10 to 10.
    time_offset_s: 0.0
    # The standard deviation of measured roll and pitch. From 0.01 to 10.
    attitude_error_deg: 0.5
    # The same where they are not measured: the boat's rocking. From 0.01 to 10.
    fixed_attitude_error_deg: 2.0
    # A picture that needs more beyond the stated error is blind. From 0 to 10.
    max_attitude_correction_deg: 4.0
    # The scans' range_min. From 0 to 50.
    min_range_m: 1.0
    # A cap on the usable range. From 2 to 650.
    max_range_m: 200.0
    # A result older than this is not steered by. From 0.05 to 3600.
    max_age_s: 1.0
    # A picture unchanged for this long is frozen; 0 is never. From 0 to 3600.
    frozen_after_s: 1.0
    # End beams where water looks covered, smeared, torn or badly exposed.
    check_water_appearance: true
    # Which to use and to miss if silent; auto is those that were heard.
    range_sensors: auto
    # With mount parameters: the lidar in base_frame.
    lidar_xyz_m: [0.0, 0.0, 0.0]
    # With mount parameters: the cloud's axes in base_frame.
    lidar_rpy_deg: [0.0, 0.0, 0.0]
    # Added to a cloud's stamp to get the time of its sweep. From -10 to 10.
    lidar_time_offset_s: 0.0
    # With mount parameters: the depth camera in base_frame.
    depth_xyz_m: [0.0, 0.0, 0.0]
    # With mount parameters: as camera_rpy_deg, for depth.
    depth_rpy_deg: [0.0, 0.0, 0.0]
    # Depths beyond this are too noisy to use. From 1 to 200.
    depth_max_range_m: 20.0
    # The stern's x, the bow's x and half the beam: returns within do not count.
    own_boat_box_m: [-1.5, 1.5, 1.0]
    # Lower returns are taken for waves and wake. From 0 to 5.
    wake_height_m: 0.25
    # The boat passes under higher returns; 0 is 1 m above its highest sensor. From 0 to 100.
    clearance_m: 0.0
    # How long an unseen obstacle keeps its track id. From 0 to 60.
    track_memory_s: 2.0
    # How long an obstacle out of view goes on ending beams. From 0 to 600.
    map_memory_s: 30.0
    # The same without odometry, and for the map's free water. From 0 to 60.
    map_short_memory_s: 3.0
    # The side of the published map. From 10 to 500.
    map_size_m: 100.0
    # The side of its cells. From 0.1 to 10.
    map_resolution_m: 0.5
