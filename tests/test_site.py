"""The checks that `.ci/site` makes, on small sites of our own."""

import ast
import runpy
from pathlib import Path

import pytest
from fastcore.nbio import mk_cell, new_nb, read_nb, write_nb

ROOT = Path(__file__).resolve().parent.parent
site = runpy.run_path(str(ROOT / ".ci/site"))


@pytest.mark.parametrize(
    ("html", "problem"),
    [
        (
            '<a href="../b.html#here"></a><a href="#"></a><a href="https://example.org"></a>',
            "",
        ),
        ('<a href="b.html"></a>', "broken link to b.html"),
        ('<a href="../b.html#gone"></a>', "no such heading, ../b.html#gone"),
        ('<img src="figure.png">', "broken link to figure.png"),
        (
            '<script src="https://example.org/x.js"></script>',
            "loads https://example.org/x.js from the network",
        ),
    ],
)
def test_broken_links_are_found(html, problem, tmp_path):
    (tmp_path / "guide").mkdir()
    (tmp_path / "guide/a.html").write_text(html)
    (tmp_path / "b.html").write_text('<h2 id="here">')
    assert list(site["broken_links"](tmp_path)) == ([f"a.html: {problem}"] if problem else [])


def test_readme_is_the_index_with_links_from_the_top():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert readme == site["readme"](), "run `.ci/site --readme`"
    assert "](nbs/tutorials/start.ipynb)" in readme


def test_the_reference_keeps_methods_and_comments():
    source = """class Span:
    "A beam."

    def __init__(
        self,
        length: float,  # metres
    ) -> None:
        pass

    def sag(self, load: float) -> float:
        "At mid-span."
"""
    page = site["describe"](ast.parse(source).body[0], source)
    assert "Span(\n    length: float,  # metres\n)\n```\n\nA beam." in page
    assert "Span.sag(load: float) -> float\n```\n\nAt mid-span." in page


def test_the_prose_under_a_title_reaches_the_page(tmp_path):
    write_nb(new_nb([mk_cell("# Title\n\n> Summary\n\nWhy.\n\n## How", "markdown")]), tmp_path / "page.ipynb")
    notebook = read_nb(tmp_path / "page.ipynb")
    site["split_opening"](notebook)
    site["Filter"]()(notebook)
    assert "description: Summary" in notebook.cells[0].source
    assert notebook.cells[-1].source == "Why.\n\n## How"
