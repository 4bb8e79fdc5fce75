"""Matrices of balls. NumPy arrays of objects slice well, and flint's matrices multiply and solve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat
from numpy.typing import NDArray

from ..symbolic.balls import evaluator
from ..symbolic.domains import Domain, Sphere
from ..symbolic.kernel import Kernel

Array = NDArray[Any]


def matrix(array: Array) -> arb_mat:
    """A two-dimensional array of floats or balls, exactly."""
    return arb_mat(array.shape[0], array.shape[1], array.ravel().tolist())


def objects(balls: arb_mat) -> Array:
    return np.array(balls.entries(), object).reshape(balls.nrows(), balls.ncols())


def exactly(array: Array) -> Array:
    """Floats as balls of radius zero; balls stay as they are."""
    return np.array([arb(value) for value in array.ravel().tolist()], object).reshape(array.shape)


def middles(balls: Array) -> Array:
    return np.vectorize(lambda value: arb(value).mid(), [object])(balls)


def solved(A: Array, B: Array) -> Array:
    """The inverse of A times B. Raises ZeroDivisionError if the balls cannot show A to be regular."""
    return objects(matrix(A).solve(matrix(B)))


def least_squares(T: Array) -> Array:
    """The map from values to the coefficients of their best fit by the columns of T."""
    return solved(T.T @ T, T.T) if T.size else np.zeros(T.T.shape)


def times(A: Array, vector: Array) -> Array:
    return objects(matrix(A) * matrix(vector[:, None]))[:, 0]


def radius(balls: Array) -> float:
    """The largest radius; infinite if an entry is undefined."""
    return max((float(b.rad()) if b.is_finite() else np.inf for b in exactly(balls).flat), default=0.0)


def values_at(functions: Sequence[sp.Expr], coordinates: Sequence[sp.Symbol], Z: Array) -> Array:
    """Formulas at the rows of Z, one column each."""
    rows = (evaluator(dict(zip(coordinates, z, strict=True))) for z in Z.tolist())
    return np.array([[of(f).real for f in functions] for of in rows], object).reshape(len(Z), len(functions))


def ball_points(domain: Domain, Z: Array) -> Array:
    """Points as balls. On the sphere they are moved onto it, which floats only nearly are."""
    Z = exactly(Z)
    return Z / np.sqrt(np.sum(Z * Z, axis=1))[:, None] if isinstance(domain, Sphere) else Z


def ball_columns(kernel: Kernel, free: tuple[sp.Expr, ...], Z: Array, X: Array) -> Array:
    """[G(Z, X), T(Z)] in balls at the current precision."""
    Z, X = ball_points(kernel.domain, Z), ball_points(kernel.domain, X)
    gram = kernel.form.balls([*map(tuple, Z)], [*map(tuple, X)])
    return np.c_[objects(gram), values_at(free, kernel.domain.coordinates, Z)]
