<?xml version="1.0"?>
<package format="3">
  <name>ur_msgs</name>
  <version>0.0.0</version>
  <description>The fields of a UR's digital inputs and outputs, for the private ROS 2, which has no UR driver.</description>
  <maintainer email="maintainers@example.invalid">The grasp_planner maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
