<?xml version="1.0"?>
<package format="3">
  <name>leap_hand</name>
  <version>0.0.0</version>
  <description>The fields of the LEAP Hand's position service, for the private ROS 2, which has no driver for it.</description>
  <maintainer email="maintainers@example.invalid">The grasp_planner maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
