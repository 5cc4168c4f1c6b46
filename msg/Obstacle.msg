# One obstacle in one image. Pixel coordinates start at the image's top left corner.

uint16 NO_SEGMENT=0

# Its value in the panoptic image. NO_SEGMENT if it was detected but others hide most of it.
uint16 segment_id

uint16 class_id
string class_name
# From 0 to 1: the sigmoid of the class logit.
float32 confidence

vision_msgs/BoundingBox2D bbox
uint32 area_px

# Its lowest pixel, where it meets the water. Without a segment, the box's bottom centre.
uint32 waterline_column
uint32 waterline_row
