cmake_minimum_required(VERSION 3.20)
project(grasp_planner)

set(message_packages builtin_interfaces geometry_msgs sensor_msgs shape_msgs std_msgs trajectory_msgs)
foreach(package ament_cmake rosidl_default_generators ${message_packages})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

# Not ament_python_install_package: the interface generator has already called it under this name.
install(DIRECTORY grasp_planner/ DESTINATION ${PYTHON_INSTALL_DIR}/grasp_planner
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

function(install_executable name module destination)
  configure_file(resource/executable.py.in executables/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/${name} DESTINATION ${destination})
endfunction()

# Each grasp_planner/ros/NAME/node.py becomes `ros2 run grasp_planner NAME`.
file(GLOB node_files CONFIGURE_DEPENDS grasp_planner/ros/*/node.py)
foreach(file ${node_files})
  string(REGEX REPLACE ".*/(.*)/node\\.py" "\\1" node ${file})
  install_executable(${node} grasp_planner.ros.${node}.node lib/${PROJECT_NAME})
endforeach()
install_executable(grasp-planner grasp_planner.cli.main bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(tests test TIMEOUT 1800 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
