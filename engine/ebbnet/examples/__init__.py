"""Small networks from the literature, to try things on."""

from ebbnet.examples.clinic import chest_clinic

__all__ = ["chest_clinic"]
