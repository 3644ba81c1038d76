"""The detector that is learnt from annotated fields. Only `training` and `fitting` need torch."""

from .model import Detector, Runtime, Sightings

__all__ = ["Detector", "Runtime", "Sightings"]
