# Parts of a Nav2 parameter file, for Jazzy and later. On Humble, take the collision monitor from
# nav2_humble.yaml. docs/nav2.md says what to fit to your boat.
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
      # With the semantic layer: [obstacle_layer, semantic_layer, inflation_layer].
      # Only what comes before the inflation layer is inflated.
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Otherwise an obstacle that is reported as too close is erased.
        footprint_clearing_enabled: false
        # The scan lies on the water, which heave and tide move about zero.
        min_obstacle_height: -10.0
        max_obstacle_height: 10.0
        # inf_is_valid turns open water into points at the scan's range_max, which changes as the
        # node runs. They are needed to clear, and would be a wall if they marked.
        observation_sources: pansr_marking pansr_clearing
        pansr_marking:
          topic: /pansr/scan
          data_type: LaserScan
          marking: true
          clearing: false
          inf_is_valid: false
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          obstacle_max_range: 200.0
          # In seconds, despite its name. After this silence the costmap is not current.
          expected_update_rate: 1.0
        pansr_clearing:
          topic: /pansr/scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          # Beyond the blind zone under the bow: 4.5 times the camera's height, here 2 m.
          raytrace_min_range: 9.0
          raytrace_max_range: 200.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 6.0
        cost_scaling_factor: 0.6

      # Needs kiwicampus/semantic_segmentation_layer. It does not notice silence, so keep the
      # obstacle layer beside it.
      semantic_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        # The mask and the points have the same stamp.
        use_approximate_time_sync: false
        observation_sources: pansr
        pansr:
          segmentation_topic: /pansr/costmap/mask
          pointcloud_topic: /pansr/costmap/points
          labels_topic: /pansr/label_info
          use_cost_selection: true
          min_obstacle_distance: 1.0
          max_obstacle_distance: 45.0
          tile_map_decay_time: 5.0
          class_types: [free, blocked]
          free:
            classes: [water]
            base_cost: 0
            max_cost: 0
          # The layer ignores a class that is not listed. Add those of a model of your own.
          blocked:
            classes:
              [static obstacle, sky, void, boat/ship, row boat, paddle board, buoy, swimmer,
               animal, float, other]
            base_cost: 254
            max_cost: 254
            # Otherwise an obstacle must outvote five seconds of water.
            dominant_priority: true

# The planner routes round obstacles in this one. A goal must lie within it.
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      rolling_window: true
      width: 400
      height: 400
      resolution: 0.5
      robot_radius: 1.5
      update_frequency: 1.0
      transform_tolerance: 1.0
      plugins: [obstacle_layer, inflation_layer]
      # As in the local costmap.
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        min_obstacle_height: -10.0
        max_obstacle_height: 10.0
        observation_sources: pansr_marking pansr_clearing
        pansr_marking:
          topic: /pansr/scan
          data_type: LaserScan
          marking: true
          clearing: false
          inf_is_valid: false
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          obstacle_max_range: 200.0
          expected_update_rate: 1.0
        pansr_clearing:
          topic: /pansr/scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          raytrace_min_range: 9.0
          raytrace_max_range: 200.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 6.0
        cost_scaling_factor: 0.6

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.5
    # The boat stops when the newest scan's stamp is older than this.
    source_timeout: 1.0
    polygons: [stop, slow]
    stop:
      type: polygon
      # It must reach more than the node's min_range_m beyond the camera, where "too close" lies.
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
