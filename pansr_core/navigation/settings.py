"""The settings of navigation, which are parameters of the node."""

from pansr_core.navigation.checks.settings import CheckSettings
from pansr_core.navigation.geometry.settings import GeometrySettings
from pansr_core.navigation.ranging.settings import RangeSettings
from pansr_core.navigation.tracking.settings import TrackingSettings


# The fields of the last base are listed first.
class NavigationSettings(TrackingSettings, RangeSettings, CheckSettings, GeometrySettings):
    """Each group is defined beside the code that reads it."""
