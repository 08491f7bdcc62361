"""Grasp planning and arm control. Import from the subpackages: this one stays light."""

from pkgutil import extend_path

# In a ROS workspace the generated msg, srv and action packages live in another folder of this name.
__path__ = extend_path(__path__, __name__)
__version__ = "0.2.0"
