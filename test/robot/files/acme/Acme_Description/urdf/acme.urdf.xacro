<?xml version="1.0"?>
<robot name="acme" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find acme_description)/urdf/part_macro.xacro"/>
  <link name="base_link">
    <collision><geometry><mesh filename="package://acme_description/meshes/foot.dae"/></geometry></collision>
  </link>
  <xacro:part n="1" xyz="0 0 0.2" axis="0 0 1" length="0.02"/>
  <xacro:part n="2" xyz="0 0 0.06" axis="0 1 0" length="$(arg upper_arm)"/>
  <xacro:part n="3" xyz="$(arg upper_arm) 0 0" axis="0 1 0" length="0.15" range="2.6"/>
  <xacro:part n="4" xyz="0.15 0 0" axis="1 0 0" length="0.2"/>
  <xacro:part n="5" xyz="0.2 0 0" axis="0 1 0" length="0.08" range="2.1"/>
  <xacro:part n="6" xyz="0.08 0 0" axis="1 0 0" length="0.02"/>
  <link name="flange"/>
  <joint name="mount" type="fixed"><parent link="link6"/><child link="flange"/><origin xyz="0.02 0 0"/></joint>
</robot>
