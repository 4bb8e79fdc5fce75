"""A positive matrix that acts as Gamma does on T' beta = 0, where alone Gamma may be positive.

With the columns of Q spanning T, every matrix Gamma - Q B' - B Q' acts so; B is chosen to make it positive.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack

from .algebra import Array
from .evaluation import Evaluator
from .evaluation.resources import serial_blas

STRIP = 256  # rows held in float64 at a time


def deflation(product: Array, Q: Array, level: float) -> Array:
    """From Gamma Q with Q orthonormal, the B that projects Gamma off Q and adds level Q Q'."""
    return product - Q @ (Q.T @ product + level * np.eye(Q.shape[1])) / 2


def deflate(
    matrix: Array, Q: Array, B: Array, rows: Array | slice = np.s_[:], columns: slice = np.s_[:]
) -> None:
    """Subtract Q B' + B Q' from a C-ordered matrix, or from a block of it, in place."""
    if Q.shape[1]:
        left, right = np.hstack([Q[rows], B[rows]]), np.hstack([B[columns], Q[columns]])
        blas.dgemm(-1.0, right, left, 1.0, matrix.T, trans_b=True, overwrite_c=True)


@dataclass(frozen=True)
class Deflated:
    """Gamma - Q B' - B Q' on the points X, computed as it is asked for."""

    evaluator: Evaluator
    X: Array
    Q: Array
    B: Array

    @classmethod
    def projected(cls, evaluator: Evaluator, X: Array, Q: Array, level: float) -> "Deflated":
        """The smallest one, plus level Q Q', for an orthonormal Q. It costs a product with Gamma."""
        return cls(evaluator, X, Q, deflation(evaluator.product(X, None, Q), Q, level))

    @classmethod
    def anchored(cls, evaluator: Evaluator, X: Array, Q: Array) -> "Deflated":
        """That of the functions which vanish at as many points as Q has columns."""
        if not Q.shape[1]:
            return cls(evaluator, X, Q, Q)
        anchors = lapack.dgeqp3(Q.T)[1][: Q.shape[1]] - 1
        cardinal, sections = Q @ np.linalg.inv(Q[anchors]), evaluator.matrix(X, X[anchors])
        return cls(evaluator, X, cardinal, sections - cardinal @ sections[anchors] / 2)

    def at(self, rows: Array) -> "Deflated":
        return replace(self, X=self.X[rows], Q=self.Q[rows], B=self.B[rows])

    def diagonal(self) -> Array:
        return self.evaluator.diagonal(self.X) - 2 * np.sum(self.Q * self.B, axis=1)

    def block(self, rows: Array | slice, columns: slice) -> Array:
        block = self.evaluator.matrix(self.X[rows], self.X[columns])
        deflate(block, self.Q, self.B, rows, columns)
        return block

    def single(self, lower: bool = False) -> Array:
        """The matrix or its lower half in float32: rounded last, or the null space takes the digits."""
        if not self.Q.shape[1]:
            return self.evaluator.matrix(self.X, dtype=np.float32, lower=lower)
        matrix = np.zeros((len(self.X),) * 2, np.float32)
        with serial_blas:
            for start in range(0, len(matrix), STRIP):
                rows, columns = slice(start, start + STRIP), slice(start + STRIP if lower else None)
                matrix[rows, columns] = self.block(rows, columns)
        return matrix
