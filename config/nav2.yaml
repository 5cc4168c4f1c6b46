# Parts of a Nav2 parameter file, for a camera 2 m up whose attitude is measured.
# Its usable range is about 55 m: see usable_range_m in /diagnostics, and scale the ranges to yours.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      rolling_window: true
      width: 110
      height: 110
      resolution: 0.5
      robot_radius: 1.5
      update_frequency: 5.0
      transform_tolerance: 1.0
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Otherwise an obstacle that is reported as too close is erased.
        footprint_clearing_enabled: false
        # The scan lies on the water, which heave and tide move about zero.
        min_obstacle_height: -10.0
        max_obstacle_height: 10.0
        observation_sources: pansr
        pansr:
          topic: /pansr/scan
          data_type: LaserScan
          marking: true
          clearing: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          # Open water is +Inf, which Nav2 turns into a point at the scan's range_max. So
          # obstacle_max_range must stay below that, or open water becomes a wall.
          inf_is_valid: true
          obstacle_max_range: 45.0
          raytrace_max_range: 55.0
          # In seconds, despite its name. After this silence the costmap is not current.
          expected_update_rate: 1.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 6.0
        cost_scaling_factor: 0.6

      # Optional: add it to `plugins` if kiwicampus/semantic_segmentation_layer is installed.
      semantic_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        observation_sources: pansr
        pansr:
          segmentation_topic: /pansr/costmap/mask
          pointcloud_topic: /pansr/costmap/points
          labels_topic: /pansr/label_info
          expected_update_rate: 1.0
          use_cost_selection: true
          min_obstacle_distance: 1.0
          max_obstacle_distance: 45.0
          tile_map_decay_time: 5.0
          class_types: [free, blocked]
          free:
            classes: [water]
            base_cost: 0
            max_cost: 0
          blocked:
            classes:
              [static obstacle, sky, void, boat/ship, row boat, paddle board, buoy, swimmer,
               animal, float, other]
            base_cost: 254
            max_cost: 254

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.5
    # From Jazzy on, a source that is silent for this long stops the boat.
    source_timeout: 1.0
    polygons: [stop, slow]
    stop:
      type: polygon
      points: "[[8.0, 2.0], [8.0, -2.0], [0.0, -2.0], [0.0, 2.0]]"
      action_type: stop
      # A buoy may be a single beam.
      min_points: 1
    slow:
      type: polygon
      points: "[[20.0, 4.0], [20.0, -4.0], [0.0, -4.0], [0.0, 4.0]]"
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 1
    observation_sources: [pansr]
    pansr:
      type: scan
      topic: /pansr/scan
