"""Checks of the claims about kernels, each by two computations that share as little as possible."""

from .campaign import Report, replay, verify
from .routes.features import RegularizationOperator
from .theorem_3_1 import check_theorem_3_1
from .theorem_3_2 import check_theorem_3_2
from .verdict import Verdict

__all__ = [
    "RegularizationOperator",
    "Report",
    "Verdict",
    "check_theorem_3_1",
    "check_theorem_3_2",
    "replay",
    "verify",
]
