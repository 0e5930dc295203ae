"""Folders, archives, manifests and arrays, as people really have them."""

import gzip
import json
import os
import shutil
import struct
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from samples import counts, digit_pairs, digits, encoded, files_of, idx_bytes, write, write_folder

from brickwork import BrickworkError, Model
from brickwork.base import limits

pytestmark = pytest.mark.usefixtures("_flags")

IMAGES = np.concatenate([digits(7, 0, 3), digits(1, 0, 2)])
TARGETS = np.array([7, 7, 7, 1, 1])


def learned(source, name="model"):
    Model(name).learn(source, strict=True)
    return counts(Model(name))


def test_clutter_is_ignored_quietly_and_each_image_counts_once(caplog):
    for name, image in zip(("a.JPG", "b.Jpeg", "day 2/c.png"), digits(0), strict=False):
        write(f".hidden/photos/zero/{name}", image)
    for name in (
        ".DS_Store",
        "zero/._a.JPG",
        "__MACOSX/zero/x",
        "zero/Thumbs.db",
        "desktop.ini",
        ".ipynb_checkpoints/x.png",
    ):
        write(f".hidden/photos/{name}", b"junk")
    os.symlink("..", ".hidden/photos/zero/loop")
    os.symlink("a.JPG", ".hidden/photos/zero/link.jpg")
    assert learned(".hidden/photos") == {"zero": 3}
    assert len(Model("model").predict(".hidden/photos")) == 3
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_empty_folders_loose_files_and_shared_images_are_reported(caplog):
    write_folder("photos", [(IMAGES[0], "cat"), (IMAGES[0], "dog")])
    write("photos/loose.png", IMAGES[1])
    os.mkdir("photos/vacant")
    assert learned("photos") == {"cat": 1, "dog": 1}
    assert all(part in caplog.text for part in ("vacant", "loose.png", "'cat' and 'dog'"))


def test_a_folder_of_splits_is_refused_but_a_label_called_train_is_not():
    for split in ("train", "test"):
        write_folder(f"data/{split}", digit_pairs(range(2), 0, 1))
    with pytest.raises(BrickworkError, match=r"data.train"):
        learned("data")
    assert learned(write_folder("vehicles", [(IMAGES[0], "train"), (IMAGES[3], "bus")])) == {"bus": 1, "train": 1}


def test_awkward_labels_each_get_a_brick_inside_the_folder(tmp_path):
    names = ["7", "007", "10", "NA", "None", "a/b", "..", "../out", "CON", "猫", "x" * 300, "Cat", "cat"]
    write("in/a.png", IMAGES[0])
    write("in/list.csv", ("path,label\n" + "".join(f"a.png,{name}\n" for name in names)).encode())
    found = list(learned("in/list.csv"))
    assert sorted(found) == sorted(names)
    assert found.index("7") < found.index("10")
    assert len({name.casefold() for name in files_of(Model("model"))}) == len(names)
    assert sorted(os.listdir(tmp_path)) == ["in", "model"]


def test_accents_from_either_system_are_one_label_and_one_path():
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    write_folder("photos", [(IMAGES[0], decomposed), (IMAGES[1], decomposed)])
    write("list.csv", f"path,label\nphotos/{composed}/0.png,{composed}\n".encode())
    assert learned("list.csv") == {composed: 1}
    assert learned("photos") == {composed: 2}


CLEAN = "path,label\nimg/0.png,café\nimg/1.png,NA\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("/", "\\").encode(),
        f"My photos, spring\n,\n{CLEAN}\n,\n".encode(),
        "sep=;\n Label ; File Name ;notes\n café ;img/0.png;x\nNA; img/1.png \n".encode(),
    ],
)
def test_a_spreadsheets_manifest_equals_the_clean_one(content):
    write_folder("data", [(IMAGES[0], "img"), (IMAGES[3], "img")])
    assert learned(write("data/list.csv", content)) == {"café": 1, "NA": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,kind,size\n0.png,a,b\n", "no label column.*'path', 'kind', 'size'.*--label-column kind"),
        ("path,label\n0.png,a\n0.png,\n", "line 3.*label is blank"),
        ("path,label\n\n9.png,a\n0.png,a\n", r"line 3.*9\.png"),
        ("path,label\n0.png,red, ripe\n", "line 2.*quotes"),
        ('path,label\n0.png,"a\n0.png,b\n', "line 2.*quote"),
        ("", "empty"),
    ],
)
def test_a_faulty_manifest_names_the_cause(content, message):
    write("0.png", IMAGES[0])
    with pytest.raises(BrickworkError, match=message):
        learned(write("list.csv", content.encode()))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_files_and_their_labels_match_a_folder_by_name(pack):
    write("t-labels-idx1-ubyte.gz", pack(idx_bytes(TARGETS)))
    assert learned(write("t-images-idx3-ubyte.gz", pack(idx_bytes(IMAGES)))) == {"1": 2, "7": 3}
    assert learned(write_folder("more", digit_pairs([7], 5, 6))) == {"1": 2, "7": 4}


@pytest.mark.parametrize(
    ("images", "targets", "message"),
    [
        (idx_bytes(IMAGES), idx_bytes(TARGETS[:4]), "5 images but 4 labels"),
        (idx_bytes(IMAGES)[:-20], idx_bytes(TARGETS), "3,920 bytes.*3,900"),
        (struct.pack(">4I", 0x803, 2**31, 2**15, 2**15), idx_bytes(TARGETS), "limits"),
    ],
    ids=["counts", "sizes", "too large"],
)
def test_idx_files_that_disagree_with_their_header(images, targets, message):
    write("t-labels-idx1-ubyte", targets)
    with pytest.raises(BrickworkError, match=message):
        learned(write("t-images-idx3-ubyte", images))


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": IMAGES, "labels": TARGETS.astype(str)},
        {"x_train": IMAGES / 255, "y_train": TARGETS[:, None], "x_test": IMAGES[:1], "y_test": TARGETS[:1]},
        {"x": IMAGES[:, None].astype(np.float32), "y": TARGETS.astype(float)},
        {"images": np.repeat(IMAGES[..., None], 3, axis=3), "labels": TARGETS.astype("S")},
    ],
)
def test_npz_layouts_give_the_same_model(arrays):
    np.savez("data.npz", **arrays)
    assert learned("data.npz") == {"1": 2, "7": 3}
    assert max(answer.distance for answer in Model("model").predict(IMAGES)) < 10


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"pictures": IMAGES}, r"pictures\.npy \(5, 28, 28\)"),
        ({"images": IMAGES.reshape(5, -1), "labels": TARGETS}, r"\(5, 784\)"),
        ({"images": IMAGES, "labels": TARGETS.astype(object)}, "never unpickle"),
    ],
)
def test_other_npz_files_are_refused_with_what_they_hold(arrays, message):
    np.savez("data.npz", **arrays)
    with pytest.raises(BrickworkError, match=message):
        learned("data.npz")


@pytest.mark.parametrize("wrapper", [".", "train"])
def test_a_zip_is_the_folder_that_it_holds(folders, model, wrapper):
    archive = shutil.make_archive("photos", "zip", folders / "train" if wrapper == "." else folders, wrapper)
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("__MACOSX/0/._0.png", "junk")
    assert learned(archive, "zipped") == counts(model)
    assert {change.action for change in model.learn(archive).changes} == {"unchanged"}


def test_an_archive_past_the_limit_is_refused(folders, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(BrickworkError, match="past the limit"):
        learned(shutil.make_archive("photos", "zip", folders / "train"))


def test_parquet_in_the_hugging_face_layout():
    features = {"image": {"_type": "Image"}, "label": {"names": ["seven", "one"], "_type": "ClassLabel"}}
    table = pyarrow.table(
        {"image": [{"bytes": encoded(image), "path": None} for image in IMAGES], "label": [0, 0, 0, 1, 1]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pyarrow.parquet.write_table(table, "train.parquet")
    assert learned("train.parquet") == {"one": 2, "seven": 3}
    with pytest.raises(BrickworkError, match="not a whole Parquet"):
        learned(write("cut.parquet", Path("train.parquet").read_bytes()[:-30]))


def test_a_labelled_train_folder_beside_a_flat_test_folder_is_refused():
    write_folder("data/train", digit_pairs(range(2), 0, 1))
    write("data/test/1.png", IMAGES[0])
    with pytest.raises(BrickworkError, match=r"data.train"):
        learned("data")


def test_a_folder_that_may_only_wrap_the_labels_needs_a_choice():
    write_folder("photos/digits", digit_pairs(range(2), 0, 2))
    write("photos/digits/cover.png", IMAGES[0])
    with pytest.raises(BrickworkError, match=r"'digits' \(5\).*'0' \(2\), '1' \(2\)"):
        learned("photos")
    assert learned(shutil.make_archive("photos", "zip", "photos"), "zipped") == {"0": 2, "1": 2}


def test_odd_names(model):
    assert model.predict(write("~$draft.png", digits(1)[0]))[0].label == "1"
    with pytest.raises(BrickworkError, match="UTF-8"):
        model.learn(IMAGES, label=os.fsdecode(b"caf\xe9"))


def test_what_a_spreadsheet_does_to_labels(caplog):
    write_folder(".", [(image, "img") for image in IMAGES])
    rows = "path,label\nimg/0.png,red apple\nimg/1.png,red\xa0apple\nimg/2.png,7.0\n"
    assert learned(write("list.csv", rows.encode())) == {"7.0": 1, "red apple": 2}
    assert "line 4: the label '7.0'" in caplog.text
