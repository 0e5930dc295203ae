"""The layout, which docs/architecture.md describes. The contracts in pyproject.toml hold the order of imports."""

import ast
import re

import pytest
from samples import ROOT

import brickwork

PACKAGE = ROOT / "src" / "brickwork"
CORE = ["base", "sources", "encoders", "bricks", "storage", "learning", "tasks"]
PUBLIC = set(brickwork.__all__)


def nodes(part):
    files = (PACKAGE / part).rglob("*.py") if (PACKAGE / part).is_dir() else [PACKAGE / f"{part}.py"]
    return [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]


def imports(part):
    for node in nodes(part):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (".".join(filter(None, [getattr(node, "module", None), each.name])) for each in node.names)


def test_every_folder_has_its_line_in_the_docs():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    folders = [file.parent.relative_to(PACKAGE).as_posix() for file in PACKAGE.glob("*/**/__init__.py")]
    assert [folder for folder in folders if f"`{folder}/`" not in page] == []


@pytest.mark.parametrize("part", [*CORE, "estimator", "model"])
def test_the_core_does_not_import_through_the_public_names(part):
    assert {name.removeprefix("brickwork.") for name in imports(part)} & PUBLIC == set()


def test_the_tests_lie_in_folders_that_the_source_has():
    folders = {file.parent.relative_to(ROOT / "tests") for file in (ROOT / "tests").rglob("test_*.py")}
    assert [folder for folder in folders if not (PACKAGE / folder).is_dir()] == []


@pytest.mark.parametrize("part", ["cli", "server"])
def test_the_outer_parts_use_only_the_documented_members_of_a_model(part):
    attributes = [node for node in nodes(part) if isinstance(node, ast.Attribute)]
    assert [ast.unparse(node) for node in attributes if re.search(r"(?<!self)\._[a-z]", ast.unparse(node))] == []
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    of_models = {node.attr for node in attributes if re.search(r"(model|opened|predictor)$", ast.unparse(node.value))}
    assert [name for name in of_models if not re.search(rf"`{name}[`(]", page)] == []
