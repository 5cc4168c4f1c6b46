# An installed package gets rosidl's __init__.py instead of this one, so no API belongs here.
# Extending the path stops a checkout from hiding the generated pansr_ros.msg.
from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
