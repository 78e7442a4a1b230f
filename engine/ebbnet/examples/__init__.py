"""Small networks from the literature, to try things on."""

from ebbnet.examples.clinic import chest_clinic
from ebbnet.examples.road import road
from ebbnet.examples.travel import chain, commuter, traffic

__all__ = ["chain", "chest_clinic", "commuter", "road", "traffic"]
