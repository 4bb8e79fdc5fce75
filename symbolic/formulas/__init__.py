"""Kernels given by a formula or by features, and the way back from a kernel to its penalty."""

from .source import kernel

__all__ = ["kernel"]
