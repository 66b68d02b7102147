"""The release of Salt whose behaviour brine follows."""

from brine_helper.tables import grains

__version__: str = grains["saltversion"]
__version_info__ = tuple(grains["saltversioninfo"])
