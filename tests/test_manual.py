"""Every example in a docstring, in the README and under docs/ runs, and prints what it says."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
LAYERS = ("symbolic", "numeric", "verification", "cli")

MODULES = [
    ".".join(("greenkern", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__")
    for layer in LAYERS
    for path in sorted((ROOT / layer).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    result = doctest.testmod(importlib.import_module(name), optionflags=FLAGS)
    assert result.attempted and not result.failed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_pages(page):
    names, runner = {"__name__": "example"}, doctest.DocTestRunner(optionflags=FLAGS)
    for _, code in BLOCK.findall(page.read_text("utf-8")):
        if code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert not runner.run(session, clear_globs=False).failed
            names = session.globs
        else:
            exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("layer", LAYERS[:3])
def test_public_names_have_help_with_an_example(layer):
    module = importlib.import_module(f"greenkern.{layer}")
    public = {name: getattr(module, name) for name in module.__all__}
    own = {
        name: value
        for name, value in public.items()
        if str(getattr(value, "__module__", "")).startswith("greenkern")
    }
    assert [name for name, value in own.items() if ">>>" not in (value.__doc__ or "")] == []
