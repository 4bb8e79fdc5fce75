"""The exact calculus and algebra that the solvers share, where SymPy's own is slow or cannot be trusted."""
