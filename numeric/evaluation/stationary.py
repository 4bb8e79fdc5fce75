"""Stationary Green functions in one dimension, which have both a profile and generators."""

import numpy as np

from ...symbolic.kernel import Kernel
from .isotropic import Tabulated
from .region import Array, Order
from .rounding import nearest
from .semiseparable import Generated

RADIANS = 300  # beyond this phase, rounding a distance would show in a wave


class Stationary(Tabulated):
    """From the table, unless the points span many turns of a wave that does not die down."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        rates = [(abs(nearest(mode.alpha)), abs(nearest(mode.beta))) for mode in self.form.space.modes]
        self._frequency = max((beta for alpha, beta in rates if beta > RADIANS * alpha), default=0.0)
        self._generated = Generated(kernel)

    @property
    def continuity(self) -> float:  # pyright: ignore
        return self._generated.continuity

    def _oscillates(self, X: Array, Z: Array) -> bool:
        span = min(np.ptp([X.min(), X.max(), Z.min(), Z.max()]), self.region.diameter)
        return self._frequency * span > RADIANS

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        return (self._generated if self._oscillates(X, Z) else super())._block(X, Z, left, right)

    def _fill(self, out: Array, X: Array, Z: Array, left: Order, right: Order, lower: bool) -> None:
        (self._generated if self._oscillates(X, Z) else super())._fill(out, X, Z, left, right, lower)

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        return (self._generated if self._oscillates(X, Z) else super())._product(X, Z, v, left, dtype)
