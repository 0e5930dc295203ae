"""Tables, wherever they were written, and other libraries' data sets."""

import csv
import json
import logging
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image
from samples import PETS, counts, digits, encoded, found, warnings_in, write, write_flat, write_pets, write_text

from brickwork import BrickworkError, Model
from brickwork.sources import Source, read_labelled, read_unlabelled
from brickwork.sources.streams import stream_unlabelled

pytestmark = pytest.mark.usefixtures("_flags")


def table(name, header, row, folder="set/pics"):
    lines = [row.format(n=n, pet=pet, cat=int(pet == "cat"), dog=int(pet == "dog")) for n, pet in write_flat(folder)]
    return write_text(name, *filter(None, [header]), *lines)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "id,breed", "{n},{pet}"),
        ("a.csv", "Tier;Bild", "{pet};{n}.png"),
        ("a.csv", "My pets, 2020\nid,label", "{n},{pet}"),
        ("a.csv", ",image_id,age,species", "{n},{n},7,{pet}"),
        ("a.csv", "path,label", "/home/someone/pets/pics/{n}.png,{pet}"),
        ("a.csv", "path,label", "C:\\Users\\me\\export\\{n}.png,{pet}"),
        ("a.csv", "path,label", "PICS/{n}.PNG,{pet}"),
        ("a.csv", "path,label", "set/pics/{n}.png,{pet}"),
        ("a.csv", "filename, cat, dog", "{n}.png, {cat}, {dog}"),
        ("a.csv", "annotation_id,annotator,choice,id,image", "{n},1,{pet},{n},/data/upload/1/0a1b2c3d-{n}.png"),
        ("a.csv", "choice,image", "{pet},/data/local-files/?d=pics%2F{n}.png"),
        ("a.csv", None, "pics/{n}.png,{pet}"),
        ("a.txt", None, "pics/{n}.png {pet}"),
        ("a.txt", None, "{n} {pet}"),
        ("a.txt", "path label", "pics/{n}.png   {pet}"),
        ("annotations/a.csv", "file,class", "{n}.png,{pet}"),
        ("metadata.jsonl", None, '{{"file_name": "pics/{n}.png", "label": ["{pet}"]}}'),
    ],
)
def test_a_table_with_one_reading(caplog, name, header, row):
    examples = read_labelled(table(f"set/{name}", header, row))
    assert [(Path(e.name), e.label) for e in examples] == [
        (Path(f"set/pics/{n}.png"), pet) for n, pet in enumerate(("cat", "cat", "dog"))
    ]
    assert not warnings_in(caplog)


def test_one_line_says_what_was_understood(caplog):
    caplog.set_level(logging.INFO, "brickwork")
    found(table("set/a.csv", "id,breed", "{n},{pet}"))
    (line,) = caplog.messages
    assert all(part in line for part in ("3 examples of 2 labels", "'id'", "'breed'", "pics"))


def test_label_studios_json():
    choices = [(n, [{"result": [{"value": {"choices": [pet]}}]}]) for n, pet in write_flat("set")]
    tasks = [{"data": {"image": f"{n}.png"}, "annotations": its} for n, its in choices]
    assert found(write_text("set/a.json", json.dumps(tasks))) == PETS


def test_a_plain_list_of_paths():
    files = [write(name, digits(0)[0]) for name in ("a.png", "my photos/b c.png", "d, e.png")]
    assert [e.content for e in read_unlabelled(write_text("list.txt", *files))] == files
    with pytest.raises(BrickworkError, match="--label NAME"):
        found("list.txt")


@pytest.mark.parametrize(
    ("header", "row", "message", "options"),
    [
        ("a,b,label", "{n}.png,m{n}.png,{pet}", "--path-column a", {"path_column": "a"}),
        ("path,breed,species", "{n}.png,x,{pet}", "--label-column breed", {"label_column": "species"}),
        ("path,class,species", "{n}.png,mammal,{pet}", "--label-column species", {"label_column": "species"}),
        ("path,label,bbox", "{n}.png,{pet},1 2 9 9", "--box-format xyxy", {"box_format": "none"}),
        ("path,label,label", "{n}.png,x,{pet}", "--label-column 2", {"label_column": 3}),
    ],
)
def test_a_table_with_two_readings_names_the_option(header, row, message, options):
    with pytest.raises(BrickworkError, match=message):
        found(source := table("set/a.csv", header, row))
    assert found(source, **options) == PETS


def test_two_folders_that_have_the_files():
    write_flat("set/test", 5)
    with pytest.raises(BrickworkError, match="--images"):
        found(source := table("set/labels.csv", "id,label", "{n},{pet}", "set/train"))
    assert found(source, images="set/train") == PETS
    assert all("train" in e.name for e in read_labelled(shutil.copy(source, "set/train.csv")))


@pytest.mark.parametrize("root", ["", "/elsewhere/"])
def test_a_missing_file_is_not_taken_for_its_namesake(root):
    write_pets("set/train")
    write("set/test/fox/0.png", digits(5)[0])
    rows = ["train/cat/0.png,cat", "train/cat/2.png,cat", "train/owl/1.png,owl", "train/fox/0.png,fox"]
    assert found(write_text("set/a.csv", "path,label", *(root + row for row in rows))) == {"cat": 1}


def test_many_missing_files_get_one_message(caplog):
    source = table("set/a.csv", "\n".join(["path,label", *(f"x{n}.png,cat" for n in range(50))]), "{n}.png,{pet}")
    Model("model").learn(source)
    assert counts(Model("model")) == PETS
    assert sum("there is no file" in each for each in warnings_in(caplog)) == 1
    assert "50 in all" in caplog.text
    shutil.rmtree("set/pics")
    with pytest.raises(BrickworkError, match=r"None of the 53 images.*--images"):
        found(source)


@pytest.mark.parametrize(("column", "train", "test"), [("split", "train", "test"), ("is_valid", "False", "True")])
def test_a_column_of_splits(caplog, column, train, test):
    source = table("set/a.csv", f"path,label,{column}\n0.png,fox,{test}", f"{{n}}.png,{{pet}},{train}")
    assert found(source) == PETS
    assert "--split" in caplog.text
    assert found(source, testing=True) == {"fox": 1}
    assert found(source, split="all") == PETS | {"fox": 1}
    assert len(read_unlabelled(source)) == 4


@pytest.mark.parametrize(
    ("header", "row", "warning"),
    [
        ("path,label\n0.png,cat dog", "{n}.png,{pet}", "several labels .'cat', 'dog'"),
        ("path,label\n0.png,fox|owl", "{n}.png,{pet}", "several labels .'fox', 'owl'"),
        ("path,label\n0.png,\"['fox', 'owl']\"", "{n}.png,['{pet}']", "several labels .'fox', 'owl'"),
        ('path,label\n0.png,"{""a"": 1}"', "{n}.png,{pet}", "line 2.*a structure"),
        ("path,label\n0.png,4.01E+12", "{n}.png,{pet}", "line 2.*rewritten"),
        ("path,label\n0.png,#N/A", "{n}.png,{pet}", "line 2.*rewritten"),
        ("path,cat,dog\n0.png,1,1", "{n}.png,{cat},{dog}", "line 2.*several labels"),
        ("ImageID,LabelName,Confidence\n0,owl,0", "{n},{pet},1", "1 annotation.*confidence is too low"),
    ],
)
def test_a_cell_that_is_no_label_is_named_and_left_out(caplog, header, row, warning):
    Model("model").learn(table("set/a.csv", header, row))
    assert counts(Model("model")) == PETS
    assert re.search(warning, caplog.text)


def test_a_label_that_only_looks_joined_is_taught_anyway():
    Model("model").learn(table("set/a.csv", "path,label\n0.png,cat dog", "{n}.png,{pet}"), anyway=True)
    assert counts(Model("model")) == PETS | {"cat dog": 1}


def test_label_columns_that_group_alike_are_no_rivals():
    assert found(table("set/a.csv", "path,class,target", "{n}.png,{pet},{dog}")) == PETS


def test_text_is_unicode_or_in_the_encoding_given():
    write_flat(".")
    assert found(write_text("a.csv", "path,label", "0.png,α", "1.png,x")) == {"α": 1, "x": 1}
    for label, encoding in (("żółw", "cp1250"), ("Яблоко", "cp1251"), ("café", "cp1252"), ("owl", "utf-16-le")):
        source = write("a.csv", f"path,label\n0.png,{label}\n".encode(encoding))
        assert found(source, encoding=encoding) == {label: 1}
        with pytest.raises(BrickworkError, match=r"line \d is not in utf-8: `.+`.*--encoding"):
            found(source)
    with pytest.raises(BrickworkError, match="no encoding 'polish'"):
        found(source, encoding="polish")


def test_labels_are_trimmed_alike():
    write("set/ cat /0.png", digits(0)[0])
    np.savez("a.npz", images=digits(0, 0, 1), labels=[" cat "])
    row = {"file": "set/ cat /0.png", "label": "cat\xa0"}
    for source in ("set", "a.npz", [row], write_text("a.json", json.dumps([row]))):
        assert found(source) == {"cat": 1}


def test_class_names_survive_lists_and_arrow():
    rows = [{"image": {"bytes": encoded(image)}, "labels": [n // 2]} for n, image in enumerate(digits(0, 0, 3))]
    features = {"labels": {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["cat", "dog"]}}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows).replace_schema_metadata(about), "a.parquet")
    assert found("a.parquet") == found(pyarrow.parquet.read_table("a.parquet")) == PETS


def test_a_table_of_pixels_is_not_blamed_on_its_quotes():
    source = write_text("a.csv", "label," + ",".join(f"pixel{n}" for n in range(19_999)), ",".join(["255"] * 20_000))
    with pytest.raises(BrickworkError, match=r"20,000 columns.*NPZ"):
        found(source)


def test_our_own_answers_go_back_into_learn(cli):
    Model("first").learn([(image, label) for label, n in (("=1+1", 0), ("b", 1)) for image in digits(n, 0, 20)])
    write("inbox/empty.png", b"")
    np.savez("more.npz", images=digits(1, 0, 2))
    sources = [write_pets("inbox"), shutil.make_archive("packed", "zip", write_pets("other", 5)), "more.npz"]
    answers = write("out/answers.csv", cli("predict", "first", *sources, "--csv").out.encode())
    answers.write_text(answers.read_text().replace(",True,", ",False,"))
    Model("second").learn(answers, strict=True)
    assert counts(Model("second")) == {"=1+1": 4, "b": 4}


def test_an_unknown_answer_is_taught_only_once_its_label_is_changed(cli, model):
    for digit in (7, 8):
        write(f"inbox/{digit}.png", digits(digit)[0])
    rows = list(csv.DictReader(cli("predict", "model", "inbox", "--csv", "--tolerance", 0.01).out.splitlines()))
    rows[1]["label"] = "eight"
    assert found(rows) == {"eight": 1}


def test_the_rows_of_sort_go_back_into_learn(caplog):
    write_flat(".")
    rows = ["0.png,sure,cat,,0.9,0.5", "1.png,unsure,cat,,0.5,0.9", "2.png,unknown,dog,1,,2", "0.png,unknown,,2,,2"]
    assert found(write_text("a.csv", "source,status,label,group,probability,remoteness", *rows)) == {"cat": 1, "dog": 1}
    assert "Left out 2 rows" in caplog.text


def test_tables_in_memory():
    rows = [{"file": f"set/{n}.png", "pet": pet} for n, pet in write_flat("set")]
    pairs = [(f"set/{n}.png", pet) for n, pet in [*write_flat("set"), ("0", float("nan"))]]
    frame = SimpleNamespace(columns=["file", "pet"], shape=(4, 2), itertuples=lambda index, name: iter(pairs))
    pictures = [{"image": Image.open(row["file"]).copy(), "label": row["pet"]} for row in rows]
    for source in (rows, iter(rows), dict(pairs[:3]), frame, pyarrow.Table.from_pylist(rows), pictures):
        assert found(source) == PETS


def test_a_hugging_face_dataset_gives_its_class_names():
    class Dataset(list):
        column_names, features = ("image", "label"), {"image": None, "label": SimpleNamespace(names=["cat", "dog"])}
        cast_column = with_format = lambda self, *_: self

    train = Dataset({"image": Image.fromarray(image), "label": n // 2} for n, image in enumerate(digits(0, 0, 3)))
    assert found(train) == found({"train": train, "test": Dataset(train[:1])}) == PETS


@pytest.mark.torch
def test_an_image_folder_keeps_its_names_in_any_wrapper(caplog):
    from torch.utils import data

    class ImageFolder(data.Dataset):
        classes, class_to_idx, transform = ("cat", "dog"), {"cat": 0, "dog": 1}, None
        samples = tuple((f"set/{n}.png", int(pet == "dog")) for n, pet in write_flat("set"))

        def __len__(self):
            return 3

        def __getitem__(self, index):
            return Image.open(self.samples[index][0]), self.samples[index][1]

    class Own(data.Dataset):
        def __init__(self):
            self.inner = ImageFolder()

        def __getitem__(self, index):
            return self.inner[index]

    parts = data.random_split(ImageFolder(), [2, 1])
    assert found(data.ConcatDataset(parts)) == found(data.DataLoader(ImageFolder(), 2, shuffle=True)) == PETS
    assert found(data.Subset(data.Subset(ImageFolder(), [2, 0]), [0])) == {"dog": 1}
    assert found(data.DataLoader(ImageFolder(), sampler=data.SubsetRandomSampler([0, 1]))) == {"cat": 2}
    assert not warnings_in(caplog)
    assert found(data.Subset(Own(), [0])) == {"0": 1}


def test_flat_rows_are_refused_and_a_long_picture_is_not(model):
    for picture in (np.zeros((256, 256), np.uint8), np.asarray(Image.fromarray(digits(0)[0]).resize((784, 40)))):
        assert len(model.predict(picture)) == 1
    for count in (1, 10):
        with pytest.raises(BrickworkError, match="count × 28 × 28"):
            model.predict(digits(0, 0, count).reshape(count, -1))


def test_a_generator_is_read_as_it_arrives():
    frames = iter(digits(0, 0, 3))
    stream = stream_unlabelled(Source(frames))
    assert [next(stream)[0].name, next(stream)[0].name] == ["#0", "#1"]
    assert len(list(frames)) == 1
