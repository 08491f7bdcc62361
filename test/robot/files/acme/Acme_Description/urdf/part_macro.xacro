<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <!-- A joint, and a rod along x from it. -->
  <xacro:macro name="part" params="n xyz axis length range:=3">
    <link name="link${n}">
      <collision>
        <origin xyz="${length / 2} 0 0" rpy="0 ${pi / 2} 0"/>
        <geometry><cylinder radius="0.025" length="${length * 0.6}"/></geometry>
      </collision>
    </link>
    <joint name="j${n}" type="revolute">
      <parent link="${'link' + str(n - 1) if n > 1 else 'base_link'}"/><child link="link${n}"/>
      <origin xyz="${xyz}"/><axis xyz="${axis}"/>
      <limit lower="${-range}" upper="${range}" effort="80" velocity="2"/>
    </joint>
  </xacro:macro>
</robot>
