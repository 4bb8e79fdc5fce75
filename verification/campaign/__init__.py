"""Many generated problems, every claim on each, and a report that can be replayed."""

from .planting import Detection, plant_faults
from .report import Report, Result
from .running import Interrupted, replay, verify

__all__ = ["Detection", "Interrupted", "Report", "Result", "plant_faults", "replay", "verify"]
