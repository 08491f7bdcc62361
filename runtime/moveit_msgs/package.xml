<?xml version="1.0"?>
<package format="3">
  <name>moveit_msgs</name>
  <version>0.0.0</version>
  <description>The fields of the few MoveIt types that the tests send. It cannot talk to a real MoveIt.</description>
  <maintainer email="maintainers@example.invalid">The grasp_planner maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
