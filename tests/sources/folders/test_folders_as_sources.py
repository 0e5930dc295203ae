"""What a folder or an archive is taken to mean."""

import json
import logging
import os
import shutil
import struct
import tarfile
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from samples import PETS, digits, encoded, found, idx_bytes, warnings_in, write, write_flat, write_pets, write_text

from brickwork import BrickworkError, Model, label_paths
from brickwork.sources import Source, read_labelled, read_unlabelled
from brickwork.sources.folders import sorted_folders as sorting

pytestmark = pytest.mark.usefixtures("_flags")

PNG = encoded(digits(0)[0])


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path(path)


@pytest.mark.parametrize(("first", "second"), [("seg_train/seg_train", "seg_test/seg_test"), ("Training", "Testing")])
def test_folders_whose_names_say_so_are_splits(first, second):
    write_pets(f"data/{first}")
    write_pets(f"data/{second}", 5)
    with pytest.raises(BrickworkError, match=f"splits.*such as data.{first.replace('/', '.')}$"):
        found("data")
    tops = [first.split("/")[0], second.split("/")[0]]
    assert found("data", split=tops[1]) == PETS
    assert found("data", split="all") == {"cat": 4, "dog": 2}
    assert found("data", label_column=1) == dict.fromkeys(tops, 3)
    assert len(read_unlabelled("data")) == 6
    assert len(read_unlabelled(Source("data", split=tops[0]))) == 3
    with pytest.raises(BrickworkError, match="no split 'other'"):
        found("data", split="other")


def test_flat_splits_point_to_their_table():
    rows = write_flat("data/train")
    write_flat("data/test", 5)
    with pytest.raises(BrickworkError, match=r"splits.*a folder for each label"):
        found("data")
    assert found("data", label_column=1) == {"train": 3, "test": 3}
    write_text("data/train.csv", "id,pet", *map(",".join, rows))
    with pytest.raises(BrickworkError, match=r"splits.*train\.csv"):
        found("data")
    assert found("data", split="train") == PETS


def test_days_within_labels_are_not_splits(caplog):
    for name in ("cat/day 1", "cat/day 2", "dog/day 1", "dog/day 2"):
        write(f"data/{name}/a.png", PNG)
    assert found("data") == {"cat": 2, "dog": 2}
    assert not warnings_in(caplog)
    assert found("data", split="train") == {"cat": 2, "dog": 2}
    assert "--split has no effect" in caplog.text
    with pytest.raises(BrickworkError, match="no splits"):
        found("data", testing=True, split="test")


@pytest.mark.parametrize(
    ("paths", "outer", "inner"),
    [
        ("Milk/front Milk/back Plum/front Plum/back", {"Milk": 2, "Plum": 2}, {"back": 2, "front": 2}),
        ("pet/cat pet/dog wild/fox", {"pet": 2, "wild": 1}, {"cat": 1, "dog": 1, "fox": 1}),
        ("cars/2019_Civic cars/2020_Camry", {"cars": 2}, {"2019_Civic": 1, "2020_Camry": 1}),
    ],
)
def test_folders_inside_folders_get_both_readings(paths, outer, inner):
    files = [write(f"set/{path}/a.png", PNG).as_posix() for path in paths.split()]
    for read in (lambda: found("set"), lambda: label_paths(files)):
        with pytest.raises(BrickworkError, match=r"--label-column 1.*--label-column 2") as refusal:
            read()
        assert refusal.value.fields["readings"] == [{"level": 1, "labels": outer}, {"level": 2, "labels": inner}]
        assert "split" not in str(refusal.value)
    for level, expected in ((1, outer), (2, inner)):
        assert found("set", label_column=level) == Counter(label_paths(files, level)) == expected


def test_any_folder_of_labels_can_be_asked_for_as_a_split():
    write_pets("data/north")
    write_pets("data/south", 5)
    assert found("data", split="south") == PETS
    assert found("data", split="all") == {"cat": 4, "dog": 2}


def test_splits_inside_each_label_are_not_merged():
    for path in ("pet/train/a", "pet/train/b", "pet/test/a", "wild/train/a"):
        write(f"data/{path}.png", PNG)
    assert found("data") == found("data", split="train") == {"pet": 2, "wild": 1}
    assert found("data", testing=True) == {"pet": 1}


def test_a_few_subfolders_belong_to_their_label(caplog):
    write(write_pets("pets") / "cat/more/a.png", PNG)
    write("pets/cat/better/a.png", PNG)
    assert found("pets") == {"cat": 4, "dog": 1}
    assert not warnings_in(caplog)


def test_pictures_beside_their_masks_are_no_labels():
    write_flat("set/images")
    write_flat("set/masks")
    with pytest.raises(BrickworkError, match="what kind of files"):
        found("set")


def test_companions_are_no_examples(caplog):
    caplog.set_level(logging.INFO, "brickwork")
    for name in ("0.MOV", "0.png.xmp", "0.AAE", "1.json"):
        write(write_pets("pets") / "cat" / name, b"the same in each")
    outcome = Model("model").learn("pets")
    assert ({change.label: change.examples for change in outcome.changes}, outcome.notices) == (PETS, [])
    assert "4 companion files" in caplog.text


@pytest.mark.parametrize("wrapper", ["images", "data/data", "pets", "train"])
@pytest.mark.parametrize("kind", [None, "zip", "tar", "gztar"])
def test_wrappers_are_no_labels(wrapper, kind):
    write_pets(f"pets/{wrapper}")
    source = shutil.make_archive("packed", kind, ".", "pets") if kind else "pets"
    assert found(source) == PETS
    assert [e.digest() for e in read_unlabelled(source)] == [e.digest() for e in read_unlabelled("pets")]


def test_a_lone_folder_of_images_is_a_label_only_if_its_name_could_be_one():
    write_flat("one/cat")
    write_flat("val/images")
    assert found("one") == {"cat": 3}
    with pytest.raises(BrickworkError, match="no label folders"):
        found("val")
    write_text("val/notes.txt", "0.png\tcat\t0\t0\t9\t9", "2.png\tdog\t0\t0\t9\t9")
    with pytest.raises(BrickworkError, match=r"notes\.txt.*--box-format none"):
        found("val")
    assert found("val", box_format="none", label_column=2) == {"cat": 1, "dog": 1}


@pytest.mark.parametrize("images", [".", "images"])
@pytest.mark.parametrize("packed", [None, "inside", "wrapped"])
def test_a_table_inside_a_folder_or_archive(caplog, images, packed):
    write_text("set/metadata.csv", "file_name,label", *(f"{n}.png,{pet}" for n, pet in write_flat(f"set/{images}")))
    write_text("set/README.txt", "See 0.png")
    write(f"set/{images}/stray.png", PNG)
    where = ("set", ".") if packed == "inside" else (".", "set")
    source = shutil.make_archive("packed", "zip", *where) if packed else "set"
    assert found(source) == PETS
    assert "stray.png" in caplog.text
    assert found(Path(source, "set" if packed == "wrapped" else "", "metadata.csv")) == PETS


def test_folders_and_a_table_beside_them_must_agree():
    write_pets("set")
    write_text("set/list.csv", "path,label", "cat/0.png,3", "cat/1.png,3", "dog/2.png,5")
    write_text("set/notes.csv", "path,photographer", "cat/0.png,a", "cat/1.png,b", "dog/2.png,a")
    assert found("set") == PETS
    write_text("set/list.csv", "path,label", "cat/0.png,old", "cat/1.png,young", "dog/2.png,old")
    with pytest.raises(BrickworkError, match=r"--label-column 1.*list\.csv"):
        found("set")
    assert found("set", label_column=1) == PETS


def test_names_in_a_code_page():
    path = zipped("a.zip", {"XXXX/1.png": PNG, "b/1.png": PNG})
    write(path, path.read_bytes().replace(b"XXXX/", "猫咪/".encode("gbk")))
    write("猫咪/1.png", PNG)
    with tarfile.open("a.tar", "w", format=tarfile.GNU_FORMAT, encoding="gbk") as archive:
        archive.add("猫咪")
    for source in ("a.zip", "a.tar"):
        assert "猫咪" in found(source, encoding="gbk")
        with pytest.raises(BrickworkError, match=r"a name in it is not in utf-8.*--encoding"):
            found(source)


def test_labels_in_file_names_and_beside_files():
    zipped("project.tm", {"cat-!-0.jpg": PNG, "cat-!-1.jpg": PNG, "dog-!-0.jpg": PNG, "manifest.json": "{}"})
    for stem, pet in write_flat("shard"):
        write_text(f"shard/{stem}.cls", pet)
    for source in ("project.tm", shutil.make_archive("shard", "tar", "shard")):
        assert found(source) == PETS
        assert len(read_unlabelled(source)) == 3


def test_a_folder_of_parquet_shards():
    os.makedirs("set/data")
    write_text("set/README.md", "Pets")
    for name, pets in {"train-0-of-2": ["cat", "cat"], "train-1-of-2": ["dog"], "test-0-of-1": ["fox"]}.items():
        rows = [{"image": {"bytes": PNG, "path": None}, "label": pet} for pet in pets]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), f"set/data/{name}.parquet")
    assert found("set") == PETS
    assert found("set", testing=True) == found("set", split="test") == {"fox": 1}
    assert len(read_unlabelled("set")) == 4


def test_a_pattern_that_no_shell_expanded():
    assert len(read_labelled(write_pets("pets") / "cat/*.png", "cat")) == 2
    with pytest.raises(BrickworkError, match=r"matches the \*"):
        read_unlabelled("pets/*.jpg")


def test_photos_that_icloud_took_away(caplog):
    for index in range(5):
        write(write_pets("pets") / f"fox/.{index}.png.icloud", b"bplist00")
    assert found("pets") == PETS
    assert "5 files in pets are in iCloud" in caplog.text
    with pytest.raises(BrickworkError, match="not downloaded"):
        Model("model").learn("pets", strict=True)


def test_two_spellings_in_one_run(caplog):
    assert found([(PNG, "cat"), (PNG, "cat"), (PNG, "Cat")]) == {"cat": 2, "Cat": 1}
    assert "'Cat' is a label beside 'cat'" in caplog.text


def test_a_folder_that_sort_marked(caplog):
    folders = sorting.folders_for(["a/b", "unsure", "train", "test", "x" * 300])
    for folder in (*folders.values(), sorting.UNSURE, sorting.group_folder(1), "named later"):
        write(f"sorted/{folder}/a.png", PNG)
    assert {"unsure", "group-001", "a%2Fb"} <= set(found("sorted"))
    write(f"sorted/{sorting.MARK}", sorting.mark_text(folders).encode())
    for source in ("sorted", shutil.make_archive("sorted", "zip", ".", "sorted")):
        assert found(source) == dict.fromkeys([*folders, "named later"], 1)
    assert "Left out 2 images" in caplog.text


def test_labels_for_dropped_paths():
    paths = ["data/cat/a.jpg", "data/dog/day 1/b.jpg", "data/.DS_Store", "data/loose.jpg"]
    assert label_paths(paths) == ["cat", "dog", None, None]
    assert label_paths(["cars/2019 Civic/a.jpg", "cars/2020 Camry/a.jpg"]) == ["2019 Civic", "2020 Camry"]
    assert label_paths(["Kiwi/a.jpg", "Kiwi/b.jpg", "Kiwi/more/c.jpg"]) == ["Kiwi"] * 3
    with pytest.raises(BrickworkError, match="splits"):
        label_paths(["train/cat/a.jpg", "test/cat/b.jpg"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.rar", b"Rar!\x1a\x07", "RAR archive"),
        ("data.h5", b"\x89HDF\r\n", "HDF5"),
        ("data.json", json.dumps({"a": 1}).encode(), "JSON, in no format.*COCO"),
        ("data.xml", b"<annotations/>", "XML, in no format.*Pascal VOC"),
        ("data.bin", b"?", "no format that we read"),
        ("data.tar.gz", b"\x1f\x8bcut off", "damaged archive"),
        ("set/cats.zip", b"PK", "holds archives"),
        ("t-idx3-ubyte", struct.pack(">4I", 0x803, 20_000_000, 1, 1), "limits are 2,000,000 examples"),
        *((f"a.{kind}", b"version https://git-lfs", "git lfs pull") for kind in ("zip", "csv", "npz", "parquet")),
    ],
)
def test_what_is_not_read_is_named(name, content, message):
    with pytest.raises(BrickworkError, match=message):
        found(write(name, content).parts[0])


def test_a_stray_document_among_images_stops_no_prediction(model):
    answers = list(model.predict_each([write("a.json", b"{}"), write("a.png", PNG)]))
    assert [hasattr(answer, "label") for answer in answers] == [False, True]


def test_arrays_with_a_catch():
    write("emnist-labels-idx1-ubyte", idx_bytes(np.arange(2)))
    emnist = write("emnist-images-idx3-ubyte", idx_bytes(digits(4, 0, 2).swapaxes(1, 2)))
    with pytest.raises(BrickworkError, match=r"transposed.*--orientation upright.*--orientation stored"):
        found(emnist)
    for orientation, expected in (("upright", digits(4)[0]), ("stored", digits(4)[0].T)):
        assert np.array_equal(read_labelled(Source(emnist, orientation=orientation))[0].picture(), expected)
    np.savez("vectors.npz", features=np.zeros((2, 384)), labels=np.arange(2))
    with pytest.raises(BrickworkError, match=r"feature vectors.*BrickClassifier"):
        found("vectors.npz")
    np.savez("both.npz", x_train=digits(0, 0, 2), y_train=[0, 0], x_test=digits(1, 0, 1), y_test=[1])
    assert found("both.npz", split="test") == {"1": 1}


def test_an_archive_nested_too_deep():
    with pytest.raises(BrickworkError, match="100 deep"):
        found(zipped("deep.zip", {"a/" * 1100 + "a.png": PNG}))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is always full")
def test_a_full_temporary_folder_is_named(monkeypatch):
    np.savez("data.npz", images=digits(0), labels=[0] * 10)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: open("/dev/full", "r+b", **options))  # noqa: SIM115
    for source in ("data.npz", shutil.make_archive("pets", "tar", write_pets("pets")), iter([(PNG, "a")])):
        with pytest.raises(BrickworkError, match=r"No space.*TMPDIR"):
            found(source)
