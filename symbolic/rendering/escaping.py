"""Text that stays text in LaTeX and in Markdown."""

import re
import unicodedata

__all__ = ["GREEK", "escape", "escape_markdown"]

GREEK = {
    *"alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi".split(),
    *"pi rho sigma tau upsilon phi varphi chi psi omega ell".split(),
    *"Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega".split(),
}
_SPECIAL = {sign: "\\" + sign for sign in "#$%&_{}"} | {
    "\\": r"\ensuremath{\backslash}",
    "^": r"\textasciicircum{}",
    "~": r"\ensuremath{\sim}",
    '"': "''",
    "`": "'",
    "–": "--",
    "—": "---",
    "’": "'",
    "−": r"\ensuremath{-}",
    "∞": r"\ensuremath{\infty}",
    "≤": r"\ensuremath{\le}",
    "≥": r"\ensuremath{\ge}",
    **{sign: rf"\ensuremath{{{sign}}}" for sign in "<>|"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def escape(text: str) -> str:
    r"""LaTeX that prints `text`, in ASCII. A sign that stock fonts lack is shown as its code point.

    >>> print(escape("50% of a_1 in Matérn"))
    50\% of a\_1 in Mat\'{e}rn
    """
    words = re.split(r"\s+", text)
    return " ".join(
        r"\allowbreak{}".join("".join(map(_sign, word[i : i + 24])) for i in range(0, len(word), 24))
        for word in words
    )


def _sign(sign: str) -> str:
    if sign in _SPECIAL or (sign.isascii() and sign.isprintable()):
        return _SPECIAL.get(sign, sign)
    letter, *marks = unicodedata.normalize("NFD", sign)
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    words = unicodedata.name(sign, "?").lower().replace("lamda", "lambda").split()
    name = words[-1].capitalize() if sign.isupper() else words[-1]
    return rf"\ensuremath{{\{name}}}" if words[0] == "greek" and name in GREEK else f"[U+{ord(sign):04X}]"


def escape_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]#$|~]", r"\\\g<0>", re.sub(r"\s+", " ", text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
