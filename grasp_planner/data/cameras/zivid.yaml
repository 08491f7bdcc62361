# Zivid, as zivid-ros publishes it. Give the driver its capture settings first.
version: 1
depth_topic: depth/image
camera_info_topic: depth/camera_info
trigger_service: capture
