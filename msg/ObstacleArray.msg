# The obstacles of one image, with that image's header. Published when there are none too.

std_msgs/Header header
Obstacle[] obstacles
