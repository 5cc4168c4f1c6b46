# The obstacles of one image, with that image's header. Published when there are none too.

std_msgs/Header header

# The frame of bearings, ranges and positions: level, on the water below the camera.
# Empty if the camera's geometry is not known.
string level_frame_id
# The frame of track positions and velocities: the odometry's, or else the level frame.
string track_frame_id
# True without odometry: velocities are then relative to the own boat.
bool velocities_are_relative

Obstacle[] obstacles
