"""The public interface as a whole: its names, its outcomes, and the codes of its errors and warnings."""

import ast
import dataclasses
import inspect
import json
import pickle
import re
from pathlib import Path

import pytest
from samples import ROOT, digit_pairs, digits, encoded, files_of, write, write_folder

import brickwork
from brickwork import BadBrick, BrickClassifier, BrickworkError, Model, NamedBytes, Outcome

PUBLIC = {name: getattr(brickwork, name) for name in brickwork.__all__}
PYTHON_PAGE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
METHODS = [
    member
    for owner in (Model, BrickClassifier)
    for name, member in vars(owner).items()
    if inspect.isfunction(member) and not name.startswith(("_", "set_"))
]
FUNCTIONS = [*METHODS, brickwork.check, brickwork.sort, brickwork.group, brickwork.thumbnail, brickwork.label_paths]


def test_every_public_name_is_listed_and_documented():
    assert set(PUBLIC) <= set(dir(brickwork))
    assert [name for name in PUBLIC if not re.search(rf"`{name}[`(]", PYTHON_PAGE)] == []
    assert [name for name, value in PUBLIC.items() if value.__doc__.startswith(f"{name}(")] == []


def test_every_type_in_a_result_can_be_imported():
    results = [function.__annotations__["return"] for function in FUNCTIONS]
    for value in PUBLIC.values():
        if dataclasses.is_dataclass(value) and value is not brickwork.Predictor:
            results += [field.type for field in dataclasses.fields(value) if not field.name.startswith("_")]
    names = {name for result in results for name in re.findall(r"\b[A-Z]\w+", str(result))}
    assert names - set(PUBLIC) <= {"None", "Any", "Self", "Iterator", "Literal", "Callable", "PathLike", "Sequence"}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_a_public_function_describes_its_arguments(function):
    signature = inspect.signature(function)
    assert "| Any" not in str(signature)
    names = set(signature.parameters) - {"self"}
    assert [name for name in names if not re.search(rf"`{name}`|  {name}: ", function.__doc__)] == []


CHANGES = {
    "learn": lambda model, **how: model.learn(digits(7), 7, **how),
    "forget": lambda model, **how: model.forget(model.examples(0)[0].id, **how),
    "move": lambda model, **how: model.move(model.examples(0)[0].id, to="new", **how),
    "remove": lambda model, **how: model.remove(1, **how),
    "rename": lambda model, **how: model.rename(1, "one", **how),
    "assemble": lambda model, **how: model.assemble([model], prefix="their ", **how),
    "settings": lambda model, **how: model.configure(thumbnails=True, **how),
    "undo": lambda model, **how: model.undo(**how),
}


@pytest.mark.parametrize("action", CHANGES)
def test_every_change_gives_its_step_and_version(model, action):
    foreseen = CHANGES[action](model, dry_run=True)
    assert (foreseen.step, len(model.log())) == (None, 1)
    outcome = CHANGES[action](model)
    assert isinstance(outcome, Outcome)
    assert (outcome.step, outcome.version, model.log()[-1].action) == (2, model.version, action)
    assert outcome.changes == foreseen.changes


def test_remove_and_rename_keep_their_json_keys(cli, model):
    removed = cli("remove", "model", 1, "absent", "--json").json()
    assert (removed["removed"], removed["step"], removed["version"]) == (["1"], 2, model.version)
    assert removed["notices"] == [
        {"code": "no_such_label", "message": removed["warnings"][0], "fields": {"label": "absent"}}
    ]
    assert cli("rename", "model", 2, "two", "--json").json()["label"] == "two"


@pytest.mark.parametrize("how", [{}, {"replace": True}, {"move": True}, {"thumbnails": True}])
def test_a_strict_run_that_is_refused_keeps_nothing(model, how):
    write_folder("more", digit_pairs([0, 5, 6], 30, 35))
    write("more/6/cut.png", encoded(digits(6)[0])[:90])
    before = files_of(model), model.log(), model.describe()
    for target in (model, Model("new")):
        with pytest.raises(brickwork.UnreadableImage) as refusal:
            target.learn("more", strict=True, **how)
        assert (refusal.value.code, Path(refusal.value.fields["source"]).name) == ("damaged_image", "cut.png")
    assert (files_of(model), model.log(), model.describe()) == before
    assert not Path("new").exists()


def test_a_refused_assemble_leaves_no_new_folder(model):
    Model("other").learn(digits(1, 50, 55), 1)
    with pytest.raises(brickwork.Conflict):
        Model("new").assemble([model, "other"])
    assert not Path("new").exists()


def test_errors_can_be_pickled(model):
    with pytest.raises(BadBrick) as refusal:
        model.assemble(NamedBytes("x.brick", b"nonsense"))
    errors = [value for value in PUBLIC.values() if inspect.isclass(value) and issubclass(value, Exception)]
    for error in (refusal.value, *(kind("a_code", "Words.", path=Path("a")) for kind in errors)):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), copy.code, copy.fields) == (type(error), str(error), error.code, error.fields)
    assert (refusal.value.code, refusal.value.fields) == ("not_a_brick", {"file": "x.brick"})


def test_a_message_speaks_of_flags_or_of_arguments(cli, model):
    Model("other").learn(digits(1, 50, 55), 1)
    with pytest.raises(BrickworkError, match="Add combine=True to"):
        model.assemble("other")
    for split in ("train", "test"):
        write_folder(f"parts/{split}", digit_pairs([0, 1]))
    with pytest.raises(BrickworkError, match=re.escape("Source(…, label_column=1)")):
        model.learn("parts")
    as_json, words = cli("assemble", "model", "other", "--json").err.splitlines()
    assert "Add --combine to" in words
    assert (json.loads(as_json)["code"], json.loads(as_json)["fields"]) == ("label_on_both_sides", {"label": "1"})


def codes_in_the_source():
    makers = r"warn|Notice(\.of)?|_bad|_refuse|Unrecognised|Missing|No(Label|tALabel|tDownloaded)|BadBox|SeveralLabels"
    errors = [name for name, value in PUBLIC.items() if inspect.isclass(value) and issubclass(value, Exception)]
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and re.fullmatch("|".join([makers, *errors]), ast.unparse(node.func)):
                first = node.args[ast.unparse(node.func) == "_refuse"]
                if isinstance(first, ast.Constant):
                    yield first.value


def test_every_code_is_documented_and_the_page_knows_no_other():
    documented = set(re.findall(r"`([a-z_]+)`", (ROOT / "docs" / "errors.md").read_text(encoding="utf-8")))
    assert set(codes_in_the_source()) - documented == set()
    wording = (ROOT / "src" / "brickwork" / "server" / "static" / "wording.js").read_text(encoding="utf-8")
    on_the_page = set(re.findall(r"^  (\w+): ", wording, re.MULTILINE))
    assert len(on_the_page) > 20
    assert on_the_page - documented == set()


def test_check_and_the_doubts_of_a_label_agree(model):
    model.learn([NamedBytes("planted.png", encoded(digits(1, 60, 61)[0]))], label=0)
    suspects = {suspect.id: suspect for suspect in model.check().suspects}
    doubts = {row.id: row for label in model.labels for row in model.doubts(label) if row.looks_like}
    assert {key: (row.looks_like, row.doubt) for key, row in doubts.items()} == {
        key: (suspect.looks_like, suspect.ratio) for key, suspect in suspects.items()
    }
    assert (model.doubts(0)[0].name, model.doubts(0)[0].looks_like) == ("planted.png", "1")


def test_the_papers_flags_have_their_own_section_of_the_help(cli):
    common, paper = cli("learn", "--help").out.split("The paper's bricks (--method gradient):")
    assert "--epsilon" not in common
    assert len(re.findall(r"^  --", paper.split("\n\n")[0], re.MULTILINE)) == 9
