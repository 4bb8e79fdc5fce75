"""Checks of the claims about kernels, each by two computations that share as little as possible."""

from .verdict import Verdict

__all__ = ["Verdict"]
