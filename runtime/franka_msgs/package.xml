<?xml version="1.0"?>
<package format="3">
  <name>franka_msgs</name>
  <version>0.0.0</version>
  <description>The fields of the Franka Hand's two actions, for the private ROS 2, which has no franka_ros2.</description>
  <maintainer email="maintainers@example.invalid">The grasp_planner maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
