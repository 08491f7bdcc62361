# Orbbec Gemini and Femto, as OrbbecSDK_ROS2 publishes them. The image is not rectified.
version: 1
depth_topic: camera/depth/image_raw
camera_info_topic: camera/depth/camera_info
