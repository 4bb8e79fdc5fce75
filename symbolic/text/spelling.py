"""Signs as people paste them, respelled in the grammar's ASCII."""

import re
import unicodedata

_SIGNS = str.maketrans(
    {
        **dict.fromkeys("−–—‐", "-"),
        **dict.fromkeys("·×⋅∗", "*"),
        **dict.fromkeys("′’‘´", "'"),
        **dict.fromkeys('″”"', "''"),
        **dict.fromkeys("Δ∆", " Laplacian "),
        **dict.fromkeys("\ufeff\u200b", ""),
        **{"‴": "'''", "∇": " Grad ", "∂": " D ", "∞": " oo ", "√": " sqrt", "∫": " integral", "ℓ": "l"},
        **{"≤": "<=", "≥": ">=", "÷": "/", "‖": "||", "{": "(", "}": ")"},
    }
)


_COMMANDS = {
    **dict.fromkeys(("left", "right", "quad", ",", ";", "!"), " "),
    **{"Delta": "Δ", "nabla": "∇", "infty": "∞", "cdot": "*", "times": "*", "ell": "l", "lambda": "λ"},
}
# Bars pair up only where they cannot be nested or mean "or": each hugs its content, and no factor follows.
_BARS = re.compile(r"(\|\|?)(?![-+*/^ ])([^|<>=&]*[^-+*/^(|<>=& ])\1(?![\w(])")


def _command(match: re.Match[str]) -> str:
    """A LaTeX command that is one sign or letter. Others are left for the grammar to refuse."""
    name = match[1]
    if name in _COMMANDS:
        return _COMMANDS[name]
    try:
        return unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name}")
    except KeyError:
        return match[0]


def _exponent(match: re.Match[str]) -> str:
    return "^" + unicodedata.normalize("NFKC", match[0])


def _greek(match: re.Match[str]) -> str:
    name = unicodedata.name(match[1]).split()[-1].lower().replace("lamda", "lambda")
    return f" {name.capitalize() if match[1].isupper() else name}{match[2]} "


def respelled(text: str) -> str:
    """In ASCII. ∇² is the Laplacian, as in print; all second derivatives are Grad^2."""
    text = re.sub(r"\\([A-Za-z]+|[,;!])", _command, text)
    text = re.sub("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", _exponent, text)
    text = re.sub(r"∇\s*(\^|\*\*)\s*(2(?!\d)|[{(]2[})])", "Δ", text)
    text = re.sub("[¼½¾⅓⅔]", lambda m: f"({unicodedata.normalize('NFKC', m[0]).replace('⁄', '/')})", text)
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).translate(_SIGNS)
    text = re.sub(r"([α-ωΑ-ΡΣ-Ω])(_[A-Za-z0-9]+|[0-9]*)", _greek, text)
    text = re.sub(r"\bd(\^\d+|)\s*/\s*dx\1(?![\w^])", r"D\1", text)
    text = _BARS.sub(r" Abs(\2)", text)
    return re.sub(" +", " ", text).strip()
