# Lets pansr_watchdog cut off Nav2 while a joystick still steers. See docs/nav2.md.
# A lock only blocks messages, so the thrusters' driver must stop by itself when they end.
/**/twist_mux:
  ros__parameters:
    # Nav2 sends Twist up to Jazzy, and TwistStamped from Kilted on.
    use_stamped: false
    topics:
      navigation:
        topic: cmd_vel
        timeout: 0.5
        priority: 10
      joystick:
        topic: joy_vel
        timeout: 0.5
        priority: 100
    locks:
      pansr:
        topic: pansr_watchdog/lock
        # The watchdog sends it ten times a second, so its own death locks too.
        timeout: 0.5
        # It blocks the topics whose priority is lower.
        priority: 50
