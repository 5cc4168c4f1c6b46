# One obstacle in one image. A number that is not known is NaN.

uint16 NO_SEGMENT=0

# Its value in the panoptic image. NO_SEGMENT if it was detected but others hide much of it.
uint16 segment_id

uint16 class_id
string class_name
# From 0 to 1: the sigmoid of the class logit.
float32 confidence

# In pixels from the image's top left corner.
vision_msgs/BoundingBox2D bbox
uint32 area_px
# Its lowest pixel, where it meets the water. Without a segment, the box's bottom centre.
uint32 waterline_column
uint32 waterline_row

# In the array's level_frame_id. The bearing is that of its middle, positive to port; the range is
# that of its nearest point on the water. Beyond the usable range only the bearing is known.
float32 bearing_rad
float32 range_m
# Its waterline is hidden or outside the picture, so it may be nearer.
bool range_is_upper_bound
float32 width_m
geometry_msgs/Point position
# xx, xy, yx, yy in square metres.
float64[4] position_covariance

# From 1; never reused while the node is active.
uint64 track_id
# Filtered over time, in the array's track_frame_id.
geometry_msgs/Point track_position
geometry_msgs/Vector3 velocity
float64[4] velocity_covariance
# If both keep their courses. The time is from the image's stamp, and 0 if it is moving away.
float32 closest_distance_m
float32 closest_time_s

# Where range_m comes from: camera (its height above the water), lidar or depth. Empty without one.
string range_source
# Of a buoy, settled over its track: red, green, yellow, orange, blue, black, white or unknown.
# Empty for other classes.
string colour
# From 0 to 1; 0 where the colour is unknown or empty.
float32 colour_confidence
