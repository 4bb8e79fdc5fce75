"""The theorems as they hold, and an instance worked through, as steps to be typeset."""

from itertools import count

import numpy as np

from ..symbolic.derivation import Equation, Step, Tex, Text
from .comparison import Meeting
from .machine import Task
from .verdict import rounded

ROWS = 16  # of a table of data

_LOSSES = {
    "squared": r"(y - g)^2",
    "epsilon_insensitive": r"\max(|y - g| - {0}, 0)",
    "huber": r"\min_e \bigl(e^2 + 2 \cdot {1}\, |y - g - e|\bigr)",
    "quantile": r"\max\bigl({2}\, (y - g), ({2} - 1)(y - g)\bigr)",
    "hinge": r"\max(1 - y g, 0)",
    "squared_hinge": r"\max(1 - y g, 0)^2",
    "logistic": r"\log(1 + e^{-y g})",
}
_EXPANSION = Tex(r"\sum_i \beta_i G(x, x_i) + \sum_j d_j p_j(x)")
_DUAL = Equation(
    Tex(
        r"\max_\beta\; \sum_i y_i \beta_i - \varepsilon \sum_i |\beta_i|"
        r" - \tfrac12 \beta^\top \Gamma \beta"
    ),
    condition=Tex(r"|\beta_i| \le C,\quad T^\top \beta = 0"),
)

THEOREM_3_1 = Step(
    "The statement",
    (
        Text(
            "Let {0} be positive semidefinite, with reproducing kernel Hilbert space {1} and feature map "
            "{2}. Let {3} be the projector onto the span of the {4} that is orthogonal in {1}, and put",
            *map(Tex, ("K", "H", r"\Phi", r"\operatorname{pr}", r"K(\cdot, x_i)")),
        ),
        Equation(Tex(r"P_K K(\cdot, t) = \Phi(t),\qquad P = P_K \operatorname{pr}")),
        Text(
            "For a convex loss and {0}, minimise over {1} and an unpenalised bias {2}",
            *map(Tex, (r"\lambda = 1/(2C)", r"f \in H", "b")),
        ),
        Equation(Tex("J"), Tex(r"\sum_i \ell\bigl(y_i, f(x_i) + b(x_i)\bigr) + \lambda \|Pf\|^2")),
        Text(
            "The least value is {0} times that of the support vector machine. The minimisers are the "
            "machine's function, plus any member of {1} that vanishes at the data, with an optimal bias. The "
            "one of least norm is the machine's.",
            Tex(r"2\lambda"),
            Tex("H"),
        ),
    ),
)

THEOREM_3_2 = Step(
    "The statement",
    (
        Text(
            "Let the null space of {0} have a finite basis {1} that the data determine, let the values of a "
            "function be bounded by its penalty modulo that space, and let the loss be convex. Then a "
            "minimiser of",
            Tex("P"),
            Tex("p_j"),
        ),
        Equation(Tex("J"), Tex(r"\sum_i \ell\bigl(y_i, g(x_i)\bigr) + \lambda \|Pg\|^2")),
        Text("is an expansion in a Green function {0} of {1},", Tex("G"), Tex("P^*P")),
        Equation(Tex("g(x)"), _EXPANSION, condition=Tex(r"T^\top \beta = 0")),
        Text(
            "Here {0} and {1}. For the squared loss {2}. For the epsilon-insensitive loss, with {3}, the "
            "coefficients solve the dual of a support vector machine with one equality for each null "
            "function,",
            Tex("T_{ij} = p_j(x_i)"),
            Tex(r"\Gamma_{ij} = G(x_i, x_j)"),
            Tex(r"(\Gamma + \lambda I)\beta + T d = y"),
            Tex(r"C = 1/(2\lambda)"),
        ),
        _DUAL,
    ),
)


def instance(task: Task, meeting: Meeting, penalised: bool) -> list[Step]:
    """The problem, side A's solution, and the two functions at the probes."""
    kernel, loss, A = task.kernel, task.loss, meeting.reference.minimiser
    weight, n = A.loss.weight, len(task.X)
    problem: list[Text | Equation] = [
        Text("On {0} the kernel is", kernel.domain),
        Equation(Tex("G"), kernel.expr),
    ]
    if penalised:
        problem += [Text("and the penalty is"), Equation(Tex(r"\|Pf\|^2"), kernel.penalty)]
    if task.free:
        problem.append(Text("The unpenalised functions are spanned by {0}.", list(task.free)))
    formula = Tex(_LOSSES[loss.name], *map(rounded, (loss.epsilon, loss.delta, loss.quantile)))
    problem += [
        Text("There are {0} data, {1}, and the loss is", n, Equation(Tex(r"\lambda"), rounded(task.lam))),
        Equation(Tex(r"\ell(y, g)"), formula),
    ]
    misfit, penalty = float(np.sum(loss.value(A.v))), A.penalty / weight
    beta = np.where(np.abs(A.u) > 1e-14 * np.max(np.abs(A.u)), A.u, 0) / (task.lam * weight)
    solution = [
        Text("Side A finds these values, and from its multipliers these coefficients:"),
        _table(task.X, {"y": loss.y, "g_A": A.v, r"\beta": beta}, 5),
        Text("Its loss and penalty add up to"),
        Equation(
            Tex("J"),
            Tex("{0} + {1}", rounded(misfit, 10), rounded(penalty, 10)),
            rounded(misfit + penalty, 10),
        ),
    ]
    probes = meeting.reference.points[:-n]
    values = {"g_A": meeting.reference.values[:-n], "g_B": meeting.other(probes)}
    away = [Text("Away from the data the two functions are"), _table(probes, values, 13)]
    return [Step("The instance", problem), Step("The minimiser", solution), Step("The two sides", away)]


def _table(points: np.ndarray, columns: dict[str, np.ndarray], digits: int) -> Equation:
    """The first rows of these columns, beside the points, or their numbers in more dimensions."""
    flat = points.shape[1] == 1
    order = (np.argsort(points[:, 0]) if flat else np.arange(len(points)))[:ROWS]
    cells = [
        [
            rounded(points.item(i, 0), 5) if flat else int(i) + 1,
            *(rounded(c.item(i), digits) for c in columns.values()),
        ]
        for i in order
    ]
    slots = count()
    rows = [" & ".join(f"{{{next(slots)}}}" for _ in row) for row in cells] + [r"\vdots"] * (
        len(points) > ROWS
    )
    head = " & ".join(["x" if flat else "i", *columns]) + r" \\ \hline "
    table = rf"\begin{{array}}{{r|{'r' * len(columns)}}} " + head + r" \\ ".join(rows) + r" \end{array}"
    return Equation(Tex(table, *(cell for row in cells for cell in row)))
