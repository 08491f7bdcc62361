# Azure Kinect, as Azure_Kinect_ROS_Driver publishes it. The image is not rectified.
version: 1
depth_topic: depth/image_raw
camera_info_topic: depth/camera_info
