"""What lies near a detection, and TIDE's types of error, for plugins. They stand apart so that AP needs none of it."""

from detbench.engine.diagnosis import Diagnosis, Kind, diagnose, ignored_unless_tp
from detbench.engine.nearby import closest_pairs, pairs_in_images, winners
from detbench.engine.suppression import survivors

__all__ = [
    "Diagnosis",
    "Kind",
    "closest_pairs",
    "diagnose",
    "ignored_unless_tp",
    "pairs_in_images",
    "survivors",
    "winners",
]
