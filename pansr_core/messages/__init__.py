"""ROS messages to and from our types, by their fields alone: any message class will do."""
