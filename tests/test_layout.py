"""Data flows one way through the package, from folder to folder."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "shm_nb"
#: A folder or top-level module may import only from its own line and those above it.
FLOW = """
    record method progress tooling
    io
    sources datasets nodes shapes
    preprocess
    dtw graph network training modes
    cdi ghi scenarios
    findings
    detection
    batch tables storage
    style drawing signal_plots plots views
    assessment
    monitor
    structures simulate what_if
    history
    cli
"""
RANK = {f"shm_nb.{name}": rank for rank, line in enumerate(FLOW.splitlines()) for name in line.split()}
NUMERICAL = {"preprocess", "dtw", "graph", "network", "training", "modes", "cdi", "ghi", "detection"}
PLOTS = {"matplotlib", "ipywidgets", "IPython", "jinja2"}
FILES = {"pathlib", "shutil", "sqlite3", "h5py", "pyarrow", "shm_nb.sources"}
#: Folders whose modules load slowly or rarely, so that their users name the module.
OPEN_FOLDERS = {"views"}
MODULES = sorted(
    path.relative_to(PACKAGE).with_suffix("").parts
    for path in PACKAGE.rglob("*.py")
    if path not in (PACKAGE / "__init__.py", PACKAGE / "_modidx.py")
)


def statements(node):
    """The import statements that run, inside functions too."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from statements(child)


def imports(module):
    """The full dotted name of everything that a module imports."""
    names = set()
    for node in statements(ast.parse(PACKAGE.joinpath(*module).with_suffix(".py").read_text("utf-8"))):
        home = []
        if isinstance(node, ast.ImportFrom):
            home = [*("shm_nb", *module)[: -node.level or 0], *filter(None, [node.module])]
        names |= {".".join([*home, alias.name]) for alias in node.names}
    return names


def places(module):
    """What a module imports: `shm_nb.name` for our folders and modules, the top name for others."""
    return {re.match(r"(shm_nb\.)?\w+", name)[0] for name in imports(module)} - {"shm_nb.__version__"}


def test_imports_follow_the_flow():
    assert {"shm_nb.dtw", "numpy"} <= places(("graph",))
    backward = [
        f"{'.'.join(module)} imports {name}"
        for module in MODULES
        for name in places(module)
        if name.startswith("shm_nb.") and RANK[name] > RANK[f"shm_nb.{module[0]}"]
    ]
    assert backward == []


def test_a_folder_is_used_through_its_own_list_of_names():
    inner = {
        f"shm_nb.{'.'.join(module)}." for module in MODULES if module[1:] and module[0] not in OPEN_FOLDERS
    }
    reaching = [
        f"{'.'.join(module)} imports {name}"
        for module in MODULES
        for name in imports(module)
        if name.startswith(tuple(inner)) and name.split(".")[1] != module[0]
    ]
    assert reaching == []


def test_the_notebooks_mirror_the_package_and_the_stages_come_first():
    numbered = sorted((ROOT / "nbs").rglob("[0-9][0-9]_*.ipynb"))
    paths = [path.relative_to(ROOT / "nbs") for path in numbered if ".ipynb_checkpoints" not in path.parts]
    assert sorted((*path.parent.parts, path.stem[3:]) for path in paths) == sorted([("__init__",), *MODULES])
    assert [path.stem[3:] for path in paths[:5]] == ["dtw", "graph", "network", "cdi", "ghi"]
    assert sum(len(module) == 1 for module in MODULES) <= 21


def test_numerical_stages_neither_plot_nor_touch_files():
    numerical = [module for module in MODULES if module[0] in NUMERICAL]
    assert {module: found for module in numerical if (found := places(module) & (PLOTS | FILES))} == {}


def test_the_package_needs_no_notebook_tool():
    assert not set().union(*map(places, MODULES)) & {"nbdev", "fastcore", "execnb", "pytest"}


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
