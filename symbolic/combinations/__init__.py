"""New kernels from old."""

from .anchors import reproducing
from .arithmetic import add, multiply, scale, tensor
from .forms import Anchored, ProductForm, SumForm, TensorForm

__all__ = [
    "Anchored",
    "ProductForm",
    "SumForm",
    "TensorForm",
    "add",
    "multiply",
    "reproducing",
    "scale",
    "tensor",
]
