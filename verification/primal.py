"""The primal problem, solved by an outside solver and then polished on the pieces that it found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import piqp
from flint import ctx
from scipy import optimize, sparse
from scipy.special import expit

from .losses import Loss
from .matrices import Array, exactly, times
from .routes.smoother import BITS, Smoother

__all__ = ["Minimiser", "minimise", "polish", "rough_start"]

SINGULAR = 1e-11  # the optimality conditions have norm about 1; below this they do not fix a direction


def outside_solver(loss: Loss) -> str:
    return "SciPy's trust-region method" if loss.name == "logistic" else "PIQP"


def _solve(design: Array, penalties: Array, loss: Loss) -> tuple[Array, Array]:
    """The w that minimises sum loss(y, design w) + sum penalties w^2, and the multipliers u."""
    if loss.name == "logistic":
        return _solve_smooth(design, penalties, loss)
    n, (low, high) = len(design), loss.box()
    # What the unpenalised columns explain is taken out first, so that an offset in y costs no digits.
    free, offset = penalties < SINGULAR * np.sum(design**2, axis=0), np.zeros(len(penalties))
    offset[free] = np.linalg.lstsq(design[:, free], loss.y)[0]
    y = loss.y - design @ offset
    unit = max(np.max(np.abs(y)), 1e-8 * loss.size)
    # A residual is a sum of parts, each with its rows, curvature, slope and bounds.
    parts = [
        (np.isfinite(high), 0, 2 * high / unit, 0, np.inf),
        (np.isfinite(low), 0, 2 * low / unit, -np.inf, 0),
        (np.full(n, loss.curvature > 0), 2 * loss.weight, 0, -np.inf, np.inf),
        (np.full(n, loss.tube > 0), 0, 0, -loss.tube / unit, loss.tube / unit),
    ]
    first = np.broadcast_arrays(2 * penalties, 0, -np.inf, np.inf)
    table = np.hstack([first, *(np.array(np.broadcast_arrays(*part)[1:])[:, part[0]] for part in parts)])
    A = sparse.csc_matrix(np.hstack([design, *(np.eye(n)[:, part[0]] for part in parts)]))
    solver = piqp.SparseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-12
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-13
    solver.setup(sparse.csc_matrix(sparse.diags(table[0])), table[1], A, y / unit, x_l=table[2], x_u=table[3])
    solver.solve()  # whatever its status, the polish measures what is left
    return offset + unit * solver.result.x[: len(penalties)], -unit * solver.result.y / 2


def _solve_smooth(design: Array, penalties: Array, loss: Loss) -> tuple[Array, Array]:
    def multipliers(w: Array) -> Array:
        return -loss.defect(design @ w, np.zeros(len(design)))

    def hessian(w: Array) -> Array:
        v = design @ w
        return (design.T * (loss.weight * expit(v) * expit(-v))) @ design + np.diag(2 * penalties)

    w = optimize.minimize(
        lambda w: np.sum(loss.value(design @ w)) + penalties @ w**2,
        np.zeros(len(penalties)),
        jac=lambda w: 2 * (penalties * w - design.T @ multipliers(w)),
        hess=hessian,
        method="trust-exact",
        options={"gtol": 1e-9},
    ).x
    return w, multipliers(w)


def rough_start(hat: Array, loss: Loss) -> tuple[Array, Array]:
    """The values v and multipliers u, from a basis in which both the data and the penalty are diagonal."""
    mu, U = np.linalg.eigh((hat + hat.T) / 2)
    mu = np.clip(mu, 0, 1)
    design = U * np.sqrt(mu)
    w, u = _solve(design, 1 - mu, loss)
    return design @ w, u


@dataclass(frozen=True)
class Minimiser:
    """The smoother's function of `gamma`, with values `v` and multipliers `u` on the loss's `pieces`.

    `residual` is what is left of each optimality condition.
    """

    smoother: Smoother
    loss: Loss
    gamma: Array
    v: Array
    u: Array
    pieces: Array
    residual: Array

    def __call__(self, Z: Array) -> Array:
        return self.through(self.smoother.at(Z))

    def through(self, rows: Array) -> Array:
        with ctx.workprec(BITS):
            return times(rows, self.gamma).astype(float)

    @cached_property
    def hat(self) -> Array:
        return self.smoother.hat.astype(float)

    @property
    def penalty(self) -> float:
        """lam ||Pg||^2."""
        return max(float(self.u @ self.v), 0.0)


def conditions(hat: Array, a: Array, b: Array) -> Array:
    """The matrix that takes gamma to a v + b u."""
    return a[:, None] * hat + b[:, None] * (np.eye(len(hat)) - hat)


def inverted(system: Array) -> tuple[Array, Array]:
    """The pseudo-inverse of the conditions, and the directions that they leave open."""
    U, sigma, Vt = np.linalg.svd(system)
    fixed = sigma > SINGULAR
    return (Vt[fixed].T / sigma[fixed]) @ U[:, fixed].T, Vt[~fixed].T


def polish(smoother: Smoother, loss: Loss, start: Array) -> Minimiser:
    """The exact minimiser near gamma = `start`. Its `residual` shows if that was not found."""
    found = _newton(smoother, loss, start)
    if np.max(found.residual) <= SINGULAR * 1e-3 * loss.size or loss.name == "logistic":
        return found
    walked = _newton(smoother, loss, _walk(found.hat, loss, start))
    return min(found, walked, key=lambda minimiser: np.max(minimiser.residual))


def _walk(hat: Array, loss: Loss, gamma: Array) -> Array:
    """Newton steps that stop at the first kink and change one row's piece. These do not jump to and fro."""
    rows, kinks, pieces = np.arange(len(hat)), loss.kinks(), loss.pieces(hat @ gamma, gamma - hat @ gamma)
    for _ in range(20 + 4 * len(hat)):
        a, b, c = loss.equations(hat @ gamma, pieces)
        system = conditions(hat, a, b)
        (inverse, directions), residual = inverted(system), c.astype(float) - system @ gamma
        # Along an open direction the objective falls at a steady rate, so the next kink is the goal.
        slide = directions @ (directions.T @ residual)
        sliding = np.max(np.abs(slide)) > 1e-14 * np.max(np.abs(gamma))
        step = slide if sliding else inverse @ residual
        w, move = gamma + loss.y - 2 * hat @ gamma, step - 2 * hat @ step
        ahead = kinks[rows, pieces + 2 + (move > 0)] - w
        moving = np.abs(move) > SINGULAR * np.max(np.abs(move))
        reach = np.divide(ahead, move, out=np.full(len(hat), np.inf), where=moving)
        first = np.argmin(reach)
        if reach[first] >= (np.inf if sliding else 1):
            return gamma + step
        gamma = gamma + max(reach[first], 0) * step
        pieces[first] += 1 if move[first] > 0 else -1
    return gamma


def _newton(smoother: Smoother, loss: Loss, start: Array) -> Minimiser:
    """Newton's method on the optimality conditions from gamma = `start`, with residuals in high precision."""
    hat, gamma, found = smoother.hat.astype(float), exactly(start), []
    with ctx.workprec(BITS):
        for _ in range(12):
            v = times(smoother.hat, gamma)
            u = gamma - v
            values, multipliers = v.astype(float), u.astype(float)
            pieces = loss.pieces(values, multipliers)
            a, b, c = loss.equations(v, pieces)
            residual = (c - a * v - b * u).astype(float)
            found.append(Minimiser(smoother, loss, gamma, values, multipliers, pieces, np.abs(residual)))
            step = inverted(conditions(hat, a, b))[0] @ residual
            if np.max(np.abs(step)) < 1e-20 * loss.size:
                break
            gamma = gamma + step
    return min(found, key=lambda minimiser: np.max(minimiser.residual))


def minimise(smoother: Smoother, loss: Loss) -> Minimiser:
    """The minimiser of sum loss + lam ||Pg||^2, at the smoother's lam."""
    v, u = rough_start(smoother.hat.astype(float), loss)
    return polish(smoother, loss, v + u)
