# Builds interfaces for Python alone, since the private ROS 2 has no rclcpp.
# This leans on how the pinned generators lay out their code, so it is for the private ROS 2 alone.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")

# Most of the rest goes on reading the same C++ headers for each interface.
function(read_headers_once)
  foreach(kind c fastrtps_c)
    set_target_properties(${PROJECT_NAME}__rosidl_typesupport_${kind} PROPERTIES
      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endforeach()
endfunction()
cmake_language(DEFER CALL read_headers_once)
