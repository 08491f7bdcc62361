# Photoneo PhoXi, as PhoXi-ROS-API publishes it. Its 32FC1 depth is in millimetres.
version: 1
depth_topic: depth
camera_info_topic: frame_info/current_camera
trigger_service: phoxi_camera/trigger_frame
depth_scale: 0.001
