"""The order of imports, which docs/architecture.md describes."""

import ast
import graphlib
import re

import pytest
from samples import ROOT

import brickwork

PACKAGE = ROOT / "src" / "brickwork"
CORE = ["base", "sources", "encoders", "bricks", "storage", "learning", "tasks"]
ORDER = [*CORE, "estimator", "model", "paper", "server", "cli", "__main__"]
PUBLIC = {*brickwork.__all__, "__version__"}


def nodes(part):
    files = (PACKAGE / part).rglob("*.py") if (PACKAGE / part).is_dir() else [PACKAGE / f"{part}.py"]
    return [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]


def imports(part):
    for node in nodes(part):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (".".join(filter(None, [getattr(node, "module", None), each.name])) for each in node.names)


def test_every_part_has_its_place_and_its_line_in_the_docs():
    parts = {path.stem for path in PACKAGE.iterdir()} - {"__init__", "__pycache__", "py"}
    assert parts == set(ORDER)
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    folders = [file.parent.relative_to(PACKAGE).as_posix() for file in PACKAGE.glob("*/**/__init__.py")]
    assert [folder for folder in folders if f"`{folder}/`" not in page] == []


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_those_before_it(part):
    used = {name.split(".")[1] for name in imports(part) if name.startswith("brickwork.")} - PUBLIC
    assert used - set(ORDER[: ORDER.index(part) + 1]) == set()


def test_the_sources_have_no_import_cycle():
    files = {".".join(f.relative_to(PACKAGE.parent).with_suffix("").parts): f for f in PACKAGE.glob("sources/**/*.py")}
    needs = {}
    for module, file in files.items():
        statements = [n for n in ast.walk(ast.parse(file.read_text(encoding="utf-8"))) if isinstance(n, ast.ImportFrom)]
        names = {
            name for node in statements for each in node.names for name in (node.module, f"{node.module}.{each.name}")
        }
        needs[module] = names & files.keys()
    assert set(graphlib.TopologicalSorter(needs).static_order()) == set(files)


@pytest.mark.parametrize("part", [*CORE, "estimator", "model"])
def test_the_core_does_not_import_through_the_public_names(part):
    assert {name.removeprefix("brickwork.") for name in imports(part)} & PUBLIC == set()


def private_imports(names, *allowed):
    """Those that reach into a private module, other than the parts `allowed`."""
    ours = [name for name in names if name.startswith("brickwork.")]
    return [name for name in ours if name.split(".")[1] not in {*PUBLIC, *allowed}]


def test_a_private_import_is_noticed():
    names = ["brickwork.Model", "brickwork.model.Model", "brickwork.storage.folder.Folder", "brickwork.server.app"]
    assert private_imports(names, "server") == names[1:3]


def test_the_server_uses_only_public_names():
    assert private_imports(imports("server"), "server") == []


def test_the_command_line_uses_only_public_names_and_the_base():
    assert private_imports(imports("cli"), "cli", "base", "server", "paper") == []


@pytest.mark.parametrize("part", ["cli", "server"])
def test_the_outer_parts_use_only_the_documented_members_of_a_model(part):
    attributes = [node for node in nodes(part) if isinstance(node, ast.Attribute)]
    assert [ast.unparse(node) for node in attributes if re.search(r"(?<!self)\._[a-z]", ast.unparse(node))] == []
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    of_models = {node.attr for node in attributes if re.search(r"(model|opened|predictor)$", ast.unparse(node.value))}
    assert [name for name in of_models if not re.search(rf"`{name}[`(]", page)] == []


@pytest.mark.parametrize("part", ["storage", "learning", "tasks", "model", "estimator", "server", "cli"])
def test_no_other_part_imports_a_kind_of_brick(part):
    kinds = r"bricks\.(closed_form|gradient|patches)|ClosedForm|Gradient|Patches"
    assert [name for name in imports(part) if re.search(kinds, name)] == []
