"""Pictures of fitted models. Drawing needs matplotlib; importing does not."""

from ouslope._state import publish
from ouslope.plot._drift import DriftDisplay
from ouslope.plot._evidence import EvidenceDisplay
from ouslope.plot._forecast import ForecastDisplay
from ouslope.plot._network import NetworkDisplay
from ouslope.plot._path import RegularizationPathDisplay
from ouslope.plot._response import ImpulseResponseDisplay
from ouslope.plot._spectrum import SpectrumDisplay

__all__ = [
    "DriftDisplay",
    "EvidenceDisplay",
    "ForecastDisplay",
    "ImpulseResponseDisplay",
    "NetworkDisplay",
    "RegularizationPathDisplay",
    "SpectrumDisplay",
]
publish(globals())
