# Add this to mavros's parameters, and send it the clockwise scan:
#   ros2 launch pansr_ros pansr.launch.py scan_frd:=/mavros/obstacle/send
# Never send ~/scan: mavros would swap port and starboard.
/**/obstacle:
  ros__parameters:
    # The default, GLOBAL, would read the bearings as from north.
    mav_frame: BODY_FRD
