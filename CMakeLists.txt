cmake_minimum_required(VERSION 3.20)
project(pansr_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Obstacle.msg msg/ObstacleArray.msg
  DEPENDENCIES geometry_msgs std_msgs vision_msgs)

# Jazzy exports NumPy's include folder, which CMake refuses when .venv lies in the source tree.
set(_bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${_bindings})
  get_property(_includes TARGET ${_bindings} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM _includes REPLACE "^/.+" "$<BUILD_INTERFACE:\\0>")
  set_property(TARGET ${_bindings} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${_includes})
endif()

ament_python_install_package(pansr_core)

# rosidl owns the Python package pansr_ros and its __init__.py, so our modules join it as files.
file(GLOB _modules CONFIGURE_DEPENDS "pansr_ros/*.py")
list(FILTER _modules EXCLUDE REGEX "/__init__\\.py$")
install(FILES ${_modules} DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY pansr_ros/harness pansr_ros/watchdog
  DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
  PATTERN __pycache__ EXCLUDE)

install(PROGRAMS scripts/pansr scripts/pansr_demo scripts/pansr_node scripts/pansr_watchdog
  DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Run outside the source tree, so that the installed package is what is tested. The pytest
  # plugins of a ROS install are not needed, and some fail under a newer pytest.
  ament_add_pytest_test(pansr_tests test
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PANSR_REQUIRE_ROS=1
    TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
