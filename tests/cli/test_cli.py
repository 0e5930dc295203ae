import csv
import io
import re
import shlex
import subprocess
import sys

import pytest
from samples import ROOT, digit_pairs, digits, files_of, write, write_folder
from typer.main import get_command

from brickwork.cli import app

COMMANDS = get_command(app).commands


def test_the_life_of_a_model(cli, folders):
    learned = cli("learn", "shop", folders / "train")
    assert "5 labels created" in learned.out
    assert "edges" in learned.err
    assert cli("remove", "shop", "3").out == "Removed 3.\n"
    assert cli("learn", "shop", folders / "train" / "3", "--label", "three").code == 0
    assert cli("rename", "shop", "three", "3").code == 0
    listed = cli("list", "shop", "--json").json()
    assert [(e["label"], e["examples"], e["encoder"]) for e in listed] == [(str(d), 20, "edges") for d in range(5)]
    assert cli("assemble", "copy", f"shop/{listed[0]['file']}", "--json").json()["changes"][0]["action"] == "created"
    result = cli("evaluate", "shop", folders / "test", "--json").json()
    assert result["count"] == 50
    assert result["accuracy"] > 0.9
    assert "Accuracy" in cli("evaluate", "shop", folders / "test", "--no-mortar").out


def test_predictions_keep_their_order_and_unreadable_images_their_line(cli, model):
    files = [write("b.png", digits(2)[0]), write("bad.png", b"\x89PNG"), write("a.png", digits(0)[0]), "gone.png"]
    finished = cli("predict", "model", *files, "--json", "--top", 2)
    first, bad, last, gone = finished.lines()
    assert (finished.code, first["label"], last["label"]) == (0, "2", "0")
    assert first.keys() == {
        "source",
        *("file", "time", "taken", "burst", "empty", "detector_confidence", "detector_category"),
        "label",
        "distance",
        "probability",
        "unknown",
        "remoteness",
        "top",
        "box",
        "version",
        "notices",
        "warnings",
    }
    assert [each.keys() for each in first["top"]] == [{"label", "distance", "probability"}] * 2
    assert bad.keys() == gone.keys() == {"source", "error", "code", "fields"}
    assert cli("predict", "model", *files, "--strict").code == 1
    assert re.search(r"b\.png +2 ", cli("predict", "model", *files).out)


@pytest.mark.parametrize("label", ["=1+1", "<b>x</b>", "[red]", "@SUM(A1)", "a\x1b[2Jb", 'say "hi", twice'])
def test_labels_stay_text(cli, label):
    photo = write("-photo.png", digits(1)[0]).absolute()
    shown = label.replace("\x1b", "\\x1b")
    assert shown in cli("learn", "model", photo, "--label", label).out
    assert shown in cli("list", "model").out
    assert shown in cli("predict", "model", photo).out
    assert cli("predict", "model", photo, "--json").json()["label"] == label
    (row,) = csv.DictReader(io.StringIO(cli("predict", "model", photo, "--csv").out))
    assert row["label"] == ("'" + shown if label[0] in "=@" else shown)
    assert row["unknown"] == "false"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("learn model nowhere", "nowhere"),
        ("learn model empty", "empty"),
        ("learn model bad.png --label x", "bad.png"),
        ("learn model good.png", "--label"),
        ("learn model good.png --label ' '", "blank"),
        (f"learn model good.png --label {'x' * 1001}", "1,000"),
        ("learn model photos --only 77", "77"),
        ("learn model photos --method gradient", "closed-form"),
        ("learn model photos --epochs 3", "--method gradient"),
        ("learn model photos --fit crop", "fit pad"),
        ("learn new photos --encoder ./no/such", "no/such"),
        ("learn new photos --fit squash", "squash"),
        ("learn new photos --device abacus", "abacus"),
        ("learn good.png photos", "is a file"),
        ("learn photos model", "model first"),
        ("learn good.png/inside photos", "good.png"),
        ("predict nowhere good.png", "nowhere"),
        ("predict empty good.png", "no labels"),
        ("predict model bad.png --json", "bad.png"),
        ("predict model good.png --top 0", "top"),
        ("predict model good.png --tolerance nan", "tolerance"),
        ("predict model good.png --json --csv", "--csv"),
        ("evaluate model photos --report good.png", ".html"),
        ("rename model 33 x", "'3'"),
        ("assemble model good.png", "good.png"),
        ("remove model", "--file"),
        ("list nowhere", "nowhere"),
        ("check photos --only 0", "two labels"),
        ("serve model --host 0.0.0.0 --no-token", "token"),
        pytest.param("paper --data d --out o --method magic", "magic", marks=pytest.mark.torch),
    ],
    ids=lambda value: value[:50],
)
def test_bad_input_gets_one_line_that_names_it(cli, model, tmp_path, arguments, named):
    write_folder("photos", digit_pairs(range(2), 0, 2))
    write("good.png", digits(0)[0])
    write("bad.png", b"junk")
    (tmp_path / "empty").mkdir()
    before, finished = files_of(model), cli(*shlex.split(arguments))
    assert finished.code == 1
    assert finished.err.splitlines()[-1].startswith("Error: ")
    assert named in finished.err.splitlines()[-1]
    assert files_of(model) == before
    assert not (tmp_path / "new").exists()


def test_removing_an_absent_label_warns_and_suggests(cli, model):
    model.rename(0, "Kiwi")
    finished = cli("remove", "model", "kiwis")
    assert finished.code == 0
    assert "Did you mean 'Kiwi'?" in finished.err


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        ("learn photos more", "photos holds images"),
        ("learn model more/0 --label kiwi", "beside 'Kiwi'"),
        ("remove model copy.brick", "--file copy.brick"),
    ],
)
def test_likely_slips_get_a_warning(cli, model, arguments, warning):
    write_folder("photos", digit_pairs(range(2), 0, 2))
    write_folder("more", digit_pairs(range(2), 2, 4))
    model.rename(0, "Kiwi")
    next(model.path.glob("1-*.brick")).rename("model/copy.brick")
    assert warning in cli(*arguments.split()).err
    assert "Warning" not in cli("learn", "other", "photos").err


def test_a_table_fits_a_narrow_terminal(cli, model, monkeypatch):
    photo = write(f"{'long-name-' * 9}.png", digits(0)[0])
    model.rename(0, "[red]")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    table = cli("predict", "model", photo).out
    assert max(map(len, table.splitlines())) <= 80
    assert "[red]" in table


def test_the_demo_reports_each_step(cli):
    steps = re.findall(r" (\d+) +([\d.]+)% +[\d.]+", cli("demo").out)
    assert [labels for labels, _ in steps] == ["8", "10", "9"]
    assert all(float(accuracy) > 97 for _, accuracy in steps)


@pytest.mark.parametrize("arguments", ["--help", "list model", "remove model 1", "rename model 2 two"])
def test_commands_that_do_no_arithmetic_do_not_import_it(model, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "brickwork", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "brickwork.storage" in imports
    assert not re.search(r"\| +(scipy\.linalg|torch|transformers|sklearn)$", imports, re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(cli, name):
    assert f"brickwork {name}" in cli(name, "--help").out.partition("Examples:")[2]
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    (own,) = (section for section in manual.split("\n## ") if re.match(rf"`brickwork {name}\b", section))
    readers, table = manual.split("\n## ")[1].split("\n| Option")
    rows = [line.split(" | ") for line in table.splitlines() if line.startswith("| `--")]
    shared = [(flag, row[2].replace("Readers", readers)) for row in rows for flag in re.findall(r"--[\w-]+", row[0])]
    documented = {*re.findall(r"(?<![\w-])--[\w-]+", own), *(flag for flag, users in shared if f"`{name}`" in users)}
    flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts if flag.startswith("--")}
    assert flags - documented == set()
    assert {flag for flag, users in shared if f"`{name}`" in users} <= flags
