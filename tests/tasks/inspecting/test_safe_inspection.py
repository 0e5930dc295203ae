"""Inspection fails safe: no slip of the operator, the light or the lens passes a bad part."""

import shutil

import numpy as np
import pytest
from drawn_parts import RED, flange
from PIL import Image, ImageFilter
from samples import ROOT, counts, files_of, shapes, washer, write

from brickwork import BrickworkError, Model


@pytest.fixture(scope="module")
def learned(dinov2, tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("parts") / "line")
    model.learn([flange(seed) for seed in range(8)], "flange", method="patches", settings={"detail": 576})
    return model.path


@pytest.fixture
def line(learned):
    return Model(shutil.copytree(learned, "line"))


def verdicts(model, **change):
    return {found.verdict for found in model.inspect([flange(seed, **change) for seed in (20, 21)])}


@pytest.mark.parametrize("change", [{}, {"light": 0.6}, {"light": 1.2}, {"turn": 12}], ids=str)
def test_other_light_and_a_small_turn_pass(line, change):
    assert verdicts(line, **change) == {"good"}


@pytest.mark.parametrize("change", [{"colour": RED}, {"holes": 3}, {"mark": "scratch"}], ids=str)
def test_a_wrong_colour_a_missing_hole_and_a_scratch_do_not(line, change):
    assert verdicts(line, **change) <= {"flawed", "unknown"}


def test_a_poor_picture_is_never_good(line):
    scratched = Image.fromarray(flange(20, mark="scratch"))
    blurred = [scratched.filter(ImageFilter.GaussianBlur(radius)) for radius in (1, 3, 6)]
    assert all(found.flawed for found in line.inspect(blurred))
    poor = [
        Image.fromarray(flange(21)).filter(ImageFilter.GaussianBlur(3)),
        flange(21, light=0.25),
        flange(21, light=0),
    ]
    assert [found.verdict for found in line.inspect(poor)] == ["retake"] * 3


def test_the_exit_code_is_0_only_if_all_are_good(line, cli):
    good, scratched = write("good.png", flange(20)), write("scratched.png", flange(21, mark="scratch"))
    write("cut.png", b"\x89PNG")
    codes = [cli("inspect", "line", *files).code for files in ([good], [good, scratched], [good, "cut.png"])]
    assert codes == [0, 3, 3]


def test_a_flaw_taught_as_good_is_refused_and_when_forced_hides_no_other(line):
    before = files_of(line)
    with pytest.raises(BrickworkError) as refusal:
        line.learn(flange(30, mark="scratch"), "flange")
    assert (refusal.value.code, files_of(line)) == ("far_over_the_line", before)
    line.learn(flange(30, mark="scratch"), "flange", anyway=True)
    assert not line.inspect(flange(30, mark="scratch"))[0].flawed
    assert verdicts(line, mark="stain") == verdicts(line, holes=3) == {"flawed"}
    assert line.inspect(flange(20, mark="scratch")[::-1])[0].flawed
    line.forget(flange(30, mark="scratch"))
    assert files_of(line) == before


def test_flawed_pictures_do_not_become_a_part_of_their_own(line):
    for seed in range(2):
        write(f"known/scratched/{seed}.png", flange(30 + seed, mark="scratch"))
    with pytest.raises(BrickworkError) as refusal:
        line.learn("known")
    assert (refusal.value.code, line.labels) == ("part_already_known", ["flange"])


def test_a_kind_of_flaw_is_named_and_is_removed_like_any_label(line):
    before = files_of(line)
    for kind in ("scratch", "stain"):
        line.learn([flange(seed, mark=kind) for seed in (30, 31)], "flange", flaw=kind)
    found = line.inspect([flange(20, mark="stain"), flange(21, mark="scratch"), flange(22)])
    assert [(each.label, each.flaw) for each in found] == [("flange", "stain"), ("flange", "scratch"), ("flange", None)]
    line.rename("flange", "disc")
    assert line.labels == ["disc", "disc/scratch", "disc/stain"]
    assert line.inspect(flange(20, mark="stain"))[0].flaw == "stain"
    line.undo()
    line.remove("flange/scratch", "flange/stain")
    assert files_of(line) == before


def test_a_flaw_needs_its_part(line):
    for picture, part, code in (
        (flange(30, mark="stain"), "flnage", "no_such_label"),
        (shapes("ellipse")[0], "flange", "not_the_part"),
    ):
        with pytest.raises(BrickworkError) as refusal:
            line.learn(picture, part, flaw="stain")
        assert refusal.value.code == code


def test_one_flawed_picture_does_not_move_a_calibrated_line(line):
    result = line.calibrate([*map(flange, range(40, 47)), flange(47, mark="scratch")], 0.99)
    assert "unusual_picture" in [notice.code for notice in result.notices]
    assert verdicts(line, mark="scratch") == {"flawed"}


def test_rejects_do_not_raise_the_line_unless_that_is_meant(line):
    rejects = [flange(seed, mark="scratch") for seed in range(40, 45)]
    with pytest.raises(BrickworkError, match="anyway") as refusal:
        line.calibrate(rejects)
    assert (refusal.value.code, verdicts(line, mark="scratch")) == ("far_over_the_line", {"flawed"})
    assert line.calibrate(rejects, anyway=True).lines[0].line > 1


def test_folders_that_do_not_say_which_is_good_are_refused_but_batches_are_not(line):
    for seed, folder in enumerate(["set/day 1/gut", "set/day 1/ausschuss", "days/day 1", "days/day 2"]):
        write(f"{folder}/a.png", flange(30 + seed))
    with pytest.raises(BrickworkError, match="'ausschuss', 'gut'") as refusal:
        line.learn("set", "flange")
    assert (refusal.value.code, counts(line)) == ("good_folder_unclear", {"flange": 8})
    line.learn("days", "flange")
    line.learn("set", "flange", anyway=True)
    assert counts(line) == {"flange": 12}


def test_a_flaw_on_a_page_that_is_not_read_does_not_pass(line):
    good, scratched = Image.fromarray(flange(20)), Image.fromarray(flange(21, mark="scratch"))
    good.save("two.tif", save_all=True, append_images=[scratched])
    assert [(found.verdict, found.flawed) for found in line.inspect("two.tif")] == [("retake", True)]


def test_one_dark_picture_among_the_first_does_not_let_dark_ones_pass(dinov2):
    model = Model("line")
    model.learn([*map(flange, range(5)), flange(5, light=0.2)], "flange", method="patches", settings={"detail": 256})
    assert verdicts(model, light=0.2) == {"retake"}


def test_a_flaw_that_was_missed_is_caught_from_then_on(line):
    def specked(seed):
        picture = flange(seed).astype(int)
        picture[100:105, 215:220] += 14
        return picture.astype(np.uint8)

    assert not line.inspect(specked(30))[0].flawed
    with pytest.raises(BrickworkError, match="a point") as refusal:
        line.learn(flange(31), "flange", flaw="speck")
    assert (refusal.value.code, line.labels) == ("flaw_unclear", ["flange"])
    write("speck.png", specked(30))
    line.learn("speck.png#217,102", "flange", flaw="speck")
    assert line.inspect(specked(30))[0].flaw == "speck"


@pytest.mark.parametrize(
    ("good", "flawed", "masks", "taught"),
    [
        ("train/good", "test/scratch", "ground_truth/scratch", {"flange": 4}),
        ("normal", "abnormal", "mask", {"flange": 4, "flange/abnormal": 1}),
        ("OK", "scratch", "masks/scratch", {"flange": 4, "flange/scratch": 1}),
    ],
)
def test_flaws_and_masks_are_never_learned_as_good(dinov2, good, flawed, masks, taught):
    for seed in range(4):
        write(f"set/{good}/{seed}.png", flange(seed))
    write(f"set/{flawed}/9.png", flange(9, mark="scratch"))
    mask = np.zeros((336, 336), np.uint8)
    mask[205:240, 190:250] = 255
    write(f"set/{masks}/9.png", mask)
    model = Model("line")
    model.learn("set", "flange", method="patches", settings={"detail": 256})
    assert counts(model) == taught
    assert model.inspect(flange(20, mark="scratch"))[0].verdict == "flawed"


def test_a_part_of_0_1_0_says_what_it_lacks_until_it_is_taught_again(dinov2):
    model = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "patches-1", "line"))
    assert [notice.code for notice in model.inspect(washer(20))[0].notices] == ["part_lacks_checks"]
    model.learn([washer(seed) for seed in range(8)], "washer", replace=True)
    assert not model.inspect(washer(20))[0].notices
