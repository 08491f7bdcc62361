# ZED, as zed-ros2-wrapper publishes it with camera_name:=zed.
version: 1
depth_topic: zed/zed_node/depth/depth_registered
camera_info_topic: zed/zed_node/depth/camera_info
