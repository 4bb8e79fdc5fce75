"""Hypothesis strategies for problems. The simplest choice comes first, so failures shrink towards it.

Operators, domains and constraints are drawn as the text that `green` takes.

>>> from hypothesis import find
>>> find(recipes("interval"), lambda recipe: True).code
"green(P=['D'], on='[0, 1]')"
"""

from .domains import constraints, domains, plus_terms
from .operators import operators
from .recipes import cases, kernels, recipes
from .samples import datasets

__all__ = ["cases", "constraints", "datasets", "domains", "kernels", "operators", "plus_terms", "recipes"]
