"""A kernel: its formula, its null space, and where it came from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from .derivation import Derivation, Step
from .domains import Domain
from .errors import GreenkernError
from .form import Form
from .symbols import Values
from .text import parse_formula

if TYPE_CHECKING:
    from .penalty import Penalty

__all__ = ["Kernel", "Solution", "Source"]


@dataclass(frozen=True)
class Solution:
    """What a solver finds for a penalty. `check` completes the sentence "The kernel was checked ..."."""

    form: Form
    null_space: tuple[sp.Expr, ...]
    check: str | Callable[[], str]
    steps: Callable[[], Sequence[Step]]
    notes: tuple[str, ...] = ()


class Source(ABC):
    """Where a kernel came from: a penalty, a formula, features or other kernels."""

    @property
    @abstractmethod
    def penalty(self) -> "Penalty": ...

    @property
    @abstractmethod
    def parameters(self) -> tuple[sp.Symbol, ...]: ...

    @abstractmethod
    def subs(self, values: Values) -> "Kernel":
        """The kernel made afresh, with the values put in."""

    @abstractmethod
    def derivation(self) -> Derivation: ...

    @property
    def family(self) -> str:
        return "formula"

    @property
    def check(self) -> str:
        return ""

    @property
    def notes(self) -> tuple[str, ...]:
        return ()

    def recipe(self) -> tuple[Callable[..., "Kernel"], tuple[Any, ...]] | None:
        """A function and arguments that make the kernel again, if that is how it should be pickled."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Kernel:
    """A symmetric function G of two points that is positive semidefinite modulo `null_space`.

    Make one with `green` or `kernel`. For a penalty |Pf|^2, G solves P*P G = delta, and with a null
    space it is one of many representatives, which all give the same fits.

    >>> from greenkern.symbolic import green
    >>> k = green("D", on="[0, b]", where=["f(0) = f(b) = 0"])
    >>> k.expr
    (b - Max(x, y))*Min(x, y)/b
    >>> k.subs(b=1)(0.25, 0.5)
    1/8
    """

    domain: Domain
    form: Form
    null_space: tuple[sp.Expr, ...]
    source: Source

    @property
    def expr(self) -> sp.Expr:
        """The closed form: in x and y on intervals, r on R^d and the circle, t = cos(angle) on the sphere."""
        return self.form.expr

    def __call__(self, p: Any, q: Any) -> sp.Expr:
        """The exact value at two points. Floats are read as the decimals that they print as."""
        return self.form.value(self.domain.point(p), self.domain.point(q))

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self.source.parameters

    def subs(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> "Kernel":
        """The kernel of the substituted problem, so right even where the general formula is 0/0."""
        known, exact = {p.name: p for p in self.parameters}, {}
        for key, value in {**(values or {}), **named}.items():
            name = str(key) if str(key) in known else str(parse_formula(key))
            if name not in known:
                raise GreenkernError(
                    f"{name} is not a parameter; the kernel has {', '.join(known) or 'none'}"
                )
            exact[known[name]] = number = parse_formula(value)
            if number.is_real is False:
                raise GreenkernError(f"the value of {name} must be real and finite, not {number}")
        return self.source.subs(exact) if exact else self

    @property
    def penalty(self) -> "Penalty":
        """P, L = P*P, the domain, and the essential and natural boundary conditions."""
        return self.source.penalty

    @cached_property
    def derivation(self) -> Derivation:
        from .rendering.closing import closing_steps

        own = self.source.derivation()
        return Derivation(own.title, (*own.steps, *closing_steps(self)))

    @property
    def family(self) -> str:
        """line, halfline, interval, circle, variable, radial, pseudo, sphere or formula."""
        return self.source.family

    @property
    def check(self) -> str:
        """How the kernel was checked before it was returned."""
        return self.source.check

    @property
    def notes(self) -> tuple[str, ...]:
        """What might surprise, and what was assumed of the parameters."""
        return self.source.notes

    def norm2(self, f: Any = None) -> Any:
        """The squared RKHS norm written out in f; or its exact value for a function, oo outside the space."""
        from .norms import norm2

        return norm2(self, f)

    def inner(self, f: Any, g: Any) -> sp.Expr:
        """The exact RKHS inner product of two functions."""
        from .norms import inner

        return inner(self, f, g)

    def mercer(self, *args: Any, **options: Any) -> Any:
        """Eigenvalues mu_i and eigenfunctions psi_i of unit L2 norm: G = sum of mu_i psi_i(x) psi_i(y)."""
        from .mercer import mercer

        return mercer(self, *args, **options)

    def feature_map(self, z: Any) -> Any:
        """Phi(z) = P G(., z), whose L2 inner products are the kernel."""
        from .features import feature_map

        return feature_map(self, z)

    def reproducing(self, anchors: Any) -> "Kernel":
        """The positive definite kernel of the norm |Pf|^2 + the sum of f(a)^2 over the anchors."""
        from .combinations import reproducing

        return reproducing(self, anchors)

    def tensor(self, other: "Kernel") -> "Kernel":
        """G(p, q) H(p', q') on the product of the two domains."""
        from .combinations import tensor

        return tensor(self, other)

    def __add__(self, other: "Kernel") -> "Kernel":
        from .combinations import add

        return add(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Any) -> "Kernel":
        from .combinations import multiply, scale

        return multiply(self, other) if isinstance(other, Kernel) else scale(self, other)

    __rmul__ = __mul__

    def plot(self, *args: Any, **options: Any) -> Any:
        """Sections of the kernel and the map of G(x, y). Needs the extra `plot`."""
        from .plotting import plot_kernel

        return plot_kernel(self, *args, **options)

    def __repr__(self) -> str:
        from .rendering import describe

        return describe(self)

    def _repr_latex_(self) -> str:
        from .rendering import describe_latex

        return describe_latex(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Kernel":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.source.recipe() or (Kernel, (self.domain, self.form, self.null_space, self.source))
