"""The order of imports, which docs/architecture.md describes."""

import ast
import re

import pytest
from samples import ROOT

PACKAGE = ROOT / "src" / "brickwork"
CORE = ["base", "sources", "encoders", "bricks", "storage", "learning", "answering"]
ORDER = [*CORE, "assembly", "estimator", "model", "paper", "server", "cli", "__main__"]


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
    used = {name.split(".")[1] for name in imports(part) if name.startswith("brickwork.")}
    assert used - set(ORDER[: ORDER.index(part) + 1]) == set()


@pytest.mark.parametrize("part", ["cli", "server", "paper"])
def test_the_outer_parts_use_only_public_members(part):
    attributes = [ast.unparse(node) for node in nodes(part) if isinstance(node, ast.Attribute)]
    assert [each for each in attributes if re.search(r"(?<!self)\._[a-z]", each)] == []


@pytest.mark.parametrize("part", ["storage", "learning", "answering", "estimator", "server", "cli"])
def test_no_other_part_asks_which_kind_it_holds(part):
    assert [name for name in imports(part) if re.search(r"closed_form|gradient|ClosedForm|Gradient", name)] == []
