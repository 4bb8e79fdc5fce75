"""Problems given by a symbol in s = |k|^2."""
