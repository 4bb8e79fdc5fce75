"""Hypothesis strategies for problems. The simplest choice comes first, so failures shrink towards it.

Operators, domains and constraints are drawn as the text that `green` takes.

>>> from hypothesis import given, settings
>>> @settings(deadline=None, max_examples=3, database=None, derandomize=True)
... @given(kernels("line"))
... def test_symmetry(k):
...     assert abs(float(k(0, 1) - k(1, 0))) < 1e-12
>>> test_symmetry()
"""

from .domains import constraints, domains, plus_terms
from .operators import operators
from .recipes import cases, kernels, recipes
from .samples import datasets

__all__ = ["cases", "constraints", "datasets", "domains", "kernels", "operators", "plus_terms", "recipes"]
