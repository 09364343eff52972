"""Data flows one way through the package, in the order of the notebooks' numbers."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
NUMBERS = {path.stem[3:]: int(path.stem[:2]) for path in (ROOT / "nbs").glob("[0-9][0-9]_*.ipynb")}
MODULES = sorted({path.stem for path in (ROOT / "shm_nb").glob("*.py")} - {"__init__", "_modidx"})
NUMERICAL = [name for name in MODULES if 20 <= NUMBERS.get(name, 0) < 50 and name != "style"]
PLOTS = {"matplotlib", "ipywidgets", "IPython", "jinja2", "shm_nb.style"}
FILES = {
    "pathlib",
    "shutil",
    "sqlite3",
    "h5py",
    "pyarrow",
    "shm_nb.reading",
    "shm_nb.sources",
    "shm_nb.atomic",
}


def imports(module):
    """What a module imports, inside functions too: `shm_nb.name` for ours, the top name for others."""
    names = set()
    for node in ast.walk(ast.parse((ROOT / "shm_nb" / f"{module}.py").read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            home = ".".join(filter(None, ["shm_nb" if node.level else "", node.module]))
            names |= {f"{home}.{alias.name}" for alias in node.names}
    return {re.match(r"(shm_nb\.)?\w+", name)[0] for name in names}


def test_imports_follow_the_numbering():
    assert {"shm_nb.dtw", "numpy"} <= imports("graph")
    backward = [
        f"{module} imports {name}"
        for module in MODULES
        for name in imports(module) - {"shm_nb.__version__"}
        if name.startswith("shm_nb.") and NUMBERS.get(name.removeprefix("shm_nb."), 100) >= NUMBERS[module]
    ]
    assert backward == []


def test_numerical_stages_neither_plot_nor_touch_files():
    assert "dtw" in NUMERICAL
    assert {module: found for module in NUMERICAL if (found := imports(module) & (PLOTS | FILES))} == {}


def test_the_package_needs_no_notebook_tool():
    assert not set().union(*map(imports, MODULES)) & {"nbdev", "fastcore", "execnb", "pytest"}


@pytest.mark.parametrize(
    "code",
    ["import shm_nb; shm_nb.Record", "from shm_nb.cli import main; main(['--help'])"],
    ids=["import", "help"],
)
def test_nothing_heavy_loads_early(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", f"{report}; {code}"], text=True).split()
    assert "shm_nb" in loaded
    assert not {"torch", "numba", "matplotlib"} & set(loaded)


def test_notebooks_hold_no_machine_path_and_no_error():
    found = []
    for path in (ROOT / "nbs").glob("**/[!.]*.ipynb"):
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            texts = [cell["source"]]
            for output in cell.get("outputs", []):
                assert output["output_type"] != "error", path.name
                texts += [
                    output.get("text", ""),
                    *(v for k, v in output.get("data", {}).items() if "text" in k),
                ]
            text = re.sub(r"base64,[\w+/=]+", "", "\n".join(map("".join, texts)))
            found += [
                (path.name, hit) for hit in re.findall(r"(?<![\w.])/(?:tmp|work|root|home|Users)/\S*", text)
            ]
    assert found == []
