"""The ways in which this package's loops are compiled."""

from functools import partial
from typing import Any, cast

from numba import njit

_jit = partial(cast(Any, njit), nogil=True, error_model="numpy", fastmath={"contract"})

allocating = _jit(cache=True, _nrt=True)
# Without numba's runtime, views count no references, on whose counters threads would queue.
compiled = _jit(cache=True, _nrt=False)
inlined = _jit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
