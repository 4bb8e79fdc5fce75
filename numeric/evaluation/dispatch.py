"""The evaluator that suits the structure of a kernel's form."""

from functools import lru_cache

import sympy as sp

from ...symbolic.domains import Interval, Space
from ...symbolic.formulas import forms
from ...symbolic.kernel import Kernel
from ...symbolic.semiseparable import Semiseparable
from ...symbolic.symbols import dot, r
from .base import Evaluator
from .combinations import Anchored, Product, Sum, Tensor
from .dot_product import Polynomial
from .formula import FeatureProduct, Formula
from .isotropic import Tabulated
from .radial import Gaussian
from .reference import Reference, region_of
from .region import InputError
from .rounding import nearest
from .semiseparable import Generated
from .stationary import Stationary


def evaluator_of(kernel: Kernel) -> Evaluator:
    if not isinstance(kernel, Kernel):
        raise InputError(f"expected a Kernel from green(...) or kernel(...), got {type(kernel).__name__}")
    if names := [parameter.name for parameter in kernel.parameters]:
        example = ", ".join(f"{name}=..." for name in names)
        raise InputError(f"the kernel has parameters with no value: {', '.join(names)}; use subs({example})")
    return _chosen(kernel)


@lru_cache(maxsize=64)
def _chosen(kernel: Kernel) -> Evaluator:
    form = kernel.form
    if isinstance(form, Semiseparable):
        return Stationary(kernel) if form.isotropic else Generated(kernel)
    if form.isotropic:
        return _gaussian(kernel) or Tabulated(kernel)
    if isinstance(form, forms.Features):
        return FeatureProduct(kernel)
    if isinstance(form, forms.TwoPoint):
        return _polynomial(kernel) or Formula(kernel)
    return _combination(kernel) or Reference(kernel)


def _combination(kernel: Kernel) -> Evaluator | None:
    from ...symbolic import combinations as combined  # slow to import, and seldom needed

    form = kernel.form
    if isinstance(form, combined.Anchored):
        return Anchored(kernel, evaluator_of(form.base))
    for kind, route in (
        (combined.SumForm, Sum),
        (combined.ProductForm, Product),
        (combined.TensorForm, Tensor),
    ):
        if isinstance(form, kind):
            return route(kernel, [evaluator_of(part) for part in form.parts])
    return None


def _gaussian(kernel: Kernel) -> Evaluator | None:
    """The inlined exponential, if the profile solves f' = -2 gamma r f."""
    form = kernel.form
    if kernel.null_space or not (
        isinstance(form, forms.Radial) and isinstance(kernel.domain, Interval | Space)
    ):
        return None
    height, shape = form.formula.as_independent(r, as_Add=False)
    if not all(factor.as_base_exp()[0].is_number for factor in sp.Mul.make_args(shape)):
        return None
    gamma = sp.expand(-shape.diff(r) / (2 * r * shape))
    if not gamma.is_number:
        return None
    return Gaussian(nearest(gamma), nearest(height * shape.subs(r, 0)), region_of(kernel.domain))


def _polynomial(kernel: Kernel) -> Evaluator | None:
    """The compiled power, if the formula is c (a dot + b)^n."""
    if kernel.null_space or not isinstance(kernel.form, forms.DotProduct):
        return None
    height, shape = kernel.expr.as_independent(dot, r, as_Add=False)
    base, degree = shape.as_base_exp()
    slope = base.diff(dot)
    if not (degree.is_Integer and degree > 0 and height.is_positive and slope.is_number and not base.has(r)):
        return None
    root = height ** (1 / degree)
    gamma, coef0 = nearest(root * slope), nearest(root * base.subs(dot, 0))
    return Polynomial(gamma, coef0, int(degree), region_of(kernel.domain))
