"""The fields of other packages' messages that we use, for where those packages are missing."""

PACKAGES = {
    "vision_msgs": {
        "Point2D": ["float64 x", "float64 y"],
        "Pose2D": ["Point2D position", "float64 theta"],
        "BoundingBox2D": ["Pose2D center", "float64 size_x", "float64 size_y"],
        "ObjectHypothesis": ["string class_id", "float64 score"],
        "ObjectHypothesisWithPose": [
            "ObjectHypothesis hypothesis",
            "geometry_msgs/PoseWithCovariance pose",
        ],
        "Detection2D": [
            "std_msgs/Header header",
            "ObjectHypothesisWithPose[] results",
            "BoundingBox2D bbox",
            "string id",
        ],
        "Detection2DArray": ["std_msgs/Header header", "Detection2D[] detections"],
        "VisionClass": ["uint16 class_id", "string class_name"],
        "LabelInfo": ["std_msgs/Header header", "VisionClass[] class_map", "float32 threshold"],
    },
    "ffmpeg_image_transport_msgs": {
        "FFMPEGPacket": [
            "std_msgs/Header header",
            "int32 width",
            "int32 height",
            "string encoding",
            "uint64 pts",
            "uint8 flags",
            "bool is_bigendian",
            "uint8[] data",
        ]
    },
    "foxglove_msgs": {
        "CompressedVideo": [
            "builtin_interfaces/Time timestamp",
            "string frame_id",
            "uint8[] data",
            "string format",
        ]
    },
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
}
