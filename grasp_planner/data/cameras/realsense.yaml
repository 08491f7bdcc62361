# RealSense D400, as realsense-ros publishes it.
version: 1
depth_topic: camera/camera/depth/image_rect_raw
camera_info_topic: camera/camera/depth/camera_info
