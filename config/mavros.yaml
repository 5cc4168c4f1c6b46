# Give this to mavros after its own apm_config.yaml. See docs/ardupilot.md.
# Send it ~/scan_frd, never ~/scan, whose port and starboard it would swap.

# This plugin is in the package mavros_extras.
/**/obstacle:
  ros__parameters:
    # The default, GLOBAL, says that the bearings are from north.
    mav_frame: BODY_FRD

# Without this, the attitude is stamped on arrival, late by the link's varying delay.
/**/time:
  ros__parameters:
    timesync_mode: MAVLINK
    timesync_rate: 10.0
