"""What a folder or an archive is taken to mean."""

import json
import os
import shutil
import struct
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from samples import PETS, digits, encoded, found, idx_bytes, warnings_in, write, write_flat, write_pets, write_text

from brickwork import BrickworkError, Model
from brickwork.sources import Source, label_paths, read_labelled, read_unlabelled
from brickwork.sources import sorted_folders as sorting

pytestmark = pytest.mark.usefixtures("_flags")

PNG = encoded(digits(0)[0])


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path(path)


@pytest.mark.parametrize(
    ("first", "second"), [("seg_train/seg_train", "seg_test/seg_test"), ("north", "south"), ("Training", "Testing")]
)
def test_folders_that_hold_the_same_labels_are_splits(first, second):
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


@pytest.mark.parametrize(
    ("paths", "warning", "options", "settled"),
    [
        (("pet/cat", "pet/dog", "wild/fox"), "merged", {"label_column": 2}, {"cat": 1, "dog": 1, "fox": 1}),
        (("pet/train", "pet/test", "wild/train"), "--split", {"split": "train"}, {"pet": 1, "wild": 1}),
    ],
)
def test_merged_subfolders_are_remarked(caplog, paths, warning, options, settled):
    for path in paths:
        write(f"data/{path}/a.png", PNG)
    assert found("data") == {"pet": 2, "wild": 1}
    assert warning in caplog.text
    assert found("data", **options) == settled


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
    with pytest.raises(BrickworkError, match=r"notes\.txt.*--label-column 2"):
        found("val")
    assert found("val", label_column=2) == {"cat": 1, "dog": 1}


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


def test_label_folders_win_over_a_table_beside_them(caplog):
    write_text(write_pets("set") / "other.csv", "path,label", "cat/0.png,tabby")
    assert found("set") == PETS
    assert "other.csv has the real ones" in caplog.text


def test_names_in_a_code_page(caplog):
    path = zipped("a.zip", {"XXXX/1.png": PNG, "b/1.png": PNG})
    write(path, path.read_bytes().replace(b"XXXX/", "猫咪/".encode("gbk")))
    write("猫咪/1.png", PNG)
    with tarfile.open("a.tar", "w", format=tarfile.GNU_FORMAT, encoding="gbk") as archive:
        archive.add("猫咪")
    for source, assumed in (("a.zip", "cp437"), ("a.tar", "latin-1")):
        assert "猫咪" in found(source, encoding="gbk")
        assert (wrong := "猫咪".encode("gbk").decode(assumed)) in found(source)
        assert all(part in warnings_in(caplog)[-1] for part in (assumed, repr(wrong), "--encoding"))
    assert len(warnings_in(caplog)) == 2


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
    with pytest.raises(BrickworkError, match="splits"):
        label_paths(["train/cat/a.jpg", "test/cat/b.jpg"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.rar", b"Rar!\x1a\x07", "RAR archive"),
        ("data.h5", b"\x89HDF\r\n", "HDF5"),
        ("data.json", json.dumps({"a": 1}).encode(), "JSON, but not COCO"),
        ("data.xml", b"<annotations/>", "not Pascal VOC"),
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


def test_arrays_with_a_catch(caplog):
    write("emnist-labels-idx1-ubyte", idx_bytes(np.arange(2)))
    assert found(write("emnist-images-idx3-ubyte", idx_bytes(digits(0, 0, 2)))) == {"0": 1, "1": 1}
    assert "transposed" in caplog.text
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
