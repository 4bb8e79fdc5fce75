"""Well-known penalties by name. Each entry is a call to `green`, so its kernel is derived and checked.

Arguments are numbers or text; a name stays a positive parameter. The constants are those of the penalty,
so G(x, x) is in general not 1.

>>> from greenkern.symbolic import catalogue
>>> catalogue.brownian_bridge().penalty.to_dict()["where"]
['f(0) = 0', 'f(1) = 0']
"""

from typing import Any

import sympy as sp

from .errors import GreenkernError
from .green import green
from .kernel import Kernel
from .operators import D, Grad, Laplacian, Operator
from .text import parse_formula, to_text
from .text.problems import parse_domain

__all__ = [
    "brownian_motion",
    "brownian_bridge",
    "ornstein_uhlenbeck",
    "damped_oscillator",
    "sobolev",
    "spline",
    "periodic_spline",
    "tension_spline",
    "thin_plate",
    "matern",
    "fractional_brownian",
    "gaussian",
    "cauchy",
    "spherical_spline",
]


def brownian_motion() -> Kernel:
    """Brownian motion: the integral of f'^2 over [0, oo), with f(0) = 0.

    >>> brownian_motion()(2, 3)
    2
    """
    return green(D, "[0, oo)", where=["f(0) = 0"])


def brownian_bridge(length: Any = 1) -> Kernel:
    """Brownian bridge: the integral of f'^2 over [0, length], with f zero at both ends.

    >>> brownian_bridge()(0.5, 0.5)
    1/4
    """
    end = _text(length)
    return green(D, f"[0, {end}]", where=["f(0) = 0", f"f({end}) = 0"])


def ornstein_uhlenbeck(rate: Any = "a") -> Kernel:
    """Ornstein-Uhlenbeck process: the integral of (f' + rate f)^2 over the line.

    >>> ornstein_uhlenbeck()(0, 0)
    1/(2*a)
    """
    return green(D + _positive(rate))


def damped_oscillator(damping: Any = 1, frequency: Any = 1) -> Kernel:
    """Damped oscillator: the integral of (f'' + damping f' + frequency^2 f)^2 over the line.

    >>> damped_oscillator()(0, 0)
    1/2
    """
    return green(D**2 + _positive(damping) * D + _positive(frequency) ** 2)


def sobolev(order: int = 1, on: Any = "[0, 1]") -> Kernel:
    """Sobolev space: the integral of the squares of f and of its derivatives up to `order`.

    >>> sobolev(on="R")(0, 0)
    1/2
    """
    gradient = _gradient(parse_domain(on).dimension)
    highest = gradient ** _whole(order)  # first, to refuse an order past the limit
    return green([*(gradient**k for k in range(_whole(order))), highest], on)


def spline(order: int = 2, on: Any = "R") -> Kernel:
    """Polynomial spline: the integral of the squared derivative of this order. Order 2 is the cubic spline.

    >>> spline().null_space
    (1, x)
    """
    return green(D ** _whole(order), on)


def periodic_spline(order: int = 2, period: Any = 1) -> Kernel:
    """Periodic spline: the integral of the squared derivative of this order, over one period.

    >>> periodic_spline().null_space
    (1,)
    """
    return spline(order, f"circle({_text(period)})")


def tension_spline(tension: Any = "a", d: int = 1) -> Kernel:
    """Spline in tension: the integral of |Grad^2 f|^2 + tension^2 |Grad f|^2 over R^d.

    >>> tension_spline().null_space
    (1,)
    """
    return green([_gradient(d) ** 2, _positive(tension) * _gradient(d)], _space(d))


def thin_plate(d: int = 2, order: int = 2) -> Kernel:
    """Thin-plate spline: the integral of the squares of all derivatives of this order over R^d.

    >>> thin_plate().expr
    r**2*log(r)/(8*pi)
    """
    return green(_gradient(d) ** _whole(order), _space(d))


def matern(nu: Any = "3/2", rate: Any = "a", d: int = 1) -> Kernel:
    """Matern kernel of smoothness nu: L = (rate^2 - Laplacian)^(nu + d/2) on R^d.

    >>> matern(rate=1)(0, 1)
    exp(-1)/2
    """
    power = _positive(nu) + sp.Rational(_whole(d), 2)
    return green(L=(_positive(rate) ** 2 - Laplacian) ** power, on=_space(d))


def fractional_brownian(hurst: Any = "1/4", d: int = 1) -> Kernel:
    """Fractional Brownian motion, modulo constants: L = (-Laplacian)^(hurst + d/2) on R^d.

    >>> fractional_brownian("1/2")(0, 1)
    -1/2
    """
    return green(L=(-Laplacian) ** (_positive(hurst) + sp.Rational(_whole(d), 2)), on=_space(d))


def gaussian(width: Any = "sigma", d: int = 1) -> Kernel:
    """Gaussian kernel, the normal density of deviation `width`: L = exp(-width^2 Laplacian / 2) on R^d.

    >>> gaussian(1)(0, 0) ** 2
    1/(2*pi)
    """
    return green(L=sp.exp(-(_positive(width) ** 2) * Laplacian / 2), on=_space(d))


def cauchy(width: Any = "a", d: int = 1) -> Kernel:
    """Cauchy kernel: L = exp(width sqrt(-Laplacian)) on R^d.

    >>> cauchy(1)(0, 0)
    1/pi
    """
    return green(L=sp.exp(_positive(width) * (-Laplacian) ** sp.S.Half), on=_space(d))


def spherical_spline(order: int = 2) -> Kernel:
    """Spline on the sphere: L = (-Laplacian)^order.

    >>> spherical_spline().null_space
    (1,)
    """
    return green(L=(-Laplacian) ** _whole(order), on="sphere")


def _positive(value: Any) -> sp.Expr:
    number = parse_formula(value)
    if number.is_positive is False:
        raise GreenkernError(f"expected a positive number or a name, not {number}")
    return number


def _text(value: Any) -> str:
    return to_text(_positive(value))


def _whole(value: Any) -> int:
    number = parse_formula(value)
    if not (number.is_Integer and number > 0):
        raise GreenkernError(f"an order or a dimension is a whole number, 1 or more, not {number}")
    return int(number)


def _gradient(d: int) -> Operator:
    return Grad if _whole(d) > 1 else D


def _space(d: int) -> str:
    return f"R^{d}" if _whole(d) > 1 else "R"
