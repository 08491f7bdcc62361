<?xml version="1.0" encoding="UTF-8"?>
<!-- UDP in place of shared memory, which does not outlive a killed process. See docs/bring_up.md. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>grasp_planner_udp</transport_id>
      <type>UDPv4</type>
      <!-- For whole camera frames. Linux grants up to net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="grasp_planner" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>grasp_planner_udp</transport_id>
      </userTransports>
      <!-- With a discovery range of LOCALHOST, ROS adds shared memory again. This offers it to no peer. -->
      <defaultUnicastLocatorList>
        <locator>
          <udpv4/>
        </locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
