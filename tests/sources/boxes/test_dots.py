"""Dots in each tool's file become the same boxes, and pictures with nothing on them are background."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import refusal_of, write, write_text

from brickwork import Source
from brickwork.sources import read_labelled

DOTS = (40, 30), (120, 70), (198, 50)


@pytest.fixture(autouse=True)
def _plate():
    picture = Image.new("RGB", (200, 100), (30, 60, 40))
    for x, y in DOTS:
        ImageDraw.Draw(picture).ellipse((x - 10, y - 10, x + 10, y + 10), "white")
    write("set/plate.png", np.asarray(picture))


def as_json(name, content):
    return write(f"set/{name}", json.dumps(content).encode())


def label_studio():
    about = {"type": "keypointlabels", "original_width": 200, "original_height": 100}
    values = [{"x": x / 2, "y": y, "width": 0.4, "keypointlabels": ["cell"]} for x, y in DOTS]
    results = [about | {"id": str(number), "value": value} for number, value in enumerate(values)]
    return as_json("export.json", [{"data": {"image": "plate.png"}, "annotations": [{"result": results}]}])


def cell_counter():
    markers = "".join(
        f"<Marker><MarkerX>{x}</MarkerX><MarkerY>{y}</MarkerY><MarkerZ>1</MarkerZ></Marker>" for x, y in DOTS
    )
    return write_text(
        "set/CellCounter_plate.xml",
        "<CellCounter_Marker_File><Image_Properties><Image_Filename>plate.png</Image_Filename></Image_Properties>",
        f"<Marker_Data><Marker_Type><Type>1</Type><Name>cell</Name>{markers}</Marker_Type>",
        "<Marker_Type><Type>2</Type></Marker_Type></Marker_Data></CellCounter_Marker_File>",
    )


def cvat():
    points = ";".join(f"{x},{y}" for x, y in DOTS)
    image = f'<image name="plate.png" width="200" height="100"><points label="cell" points="{points}"/></image>'
    return write_text("set/annotations.xml", f"<annotations><version>1.1</version>{image}</annotations>")


def labelme():
    shapes = [{"label": "cell", "points": [dot], "shape_type": "point", "group_id": 1} for dot in DOTS]
    return as_json("plate.json", {"shapes": shapes, "imagePath": "plate.png"})


def table():
    return write_text("set/dots.csv", "file,label,x,y", *(f"plate.png,cell,{x},{y}" for x, y in DOTS))


def fiji(header=" ,Label,Area,Mean,X,Y"):
    rows = (f"{number},plate.png:00{y}-0{x},0,255,{x}.000,{y}.000" for number, (x, y) in enumerate(DOTS, 1))
    return write_text("set/Results.csv", header, *rows)


@pytest.mark.parametrize("written", [table, fiji, cell_counter, cvat, labelme, label_studio])
def test_a_dot_gets_the_box_of_the_blob_under_it(written):
    examples = read_labelled(written(), "cell" if written is fiji else None, finding=True)
    assert [example.label for example in examples] == ["cell"] * 3
    for example, (x, y) in zip(examples, DOTS, strict=True):
        assert example.box == pytest.approx((x - 11, y - 11, min(x + 11, 200), y + 11), abs=3)


def test_a_cell_counter_folder_is_read_and_fijis_results_ask_for_a_label():
    cell_counter()
    assert len(read_labelled("set", finding=True)) == 3
    assert refusal_of(read_labelled, fiji(), finding=True) == "no_labels_given"
    assert read_labelled(Source(fiji(" ,Label,Area,Counter,X,Y"), label_column="Counter"))[0].label == "255"


def test_a_bad_dot_names_its_row():
    rows = "plate.png,cell,40,30", "plate.png,cell,400,30", "plate.png,cell,4O,30", "plate.png,cell,120,70"
    examples = read_labelled(write_text("set/dots.csv", "file,label,x,y", *rows), finding=True)
    assert [example.name for example in examples if not example.box] == ["set/dots.csv, line 3", "set/dots.csv, line 4"]


def test_x_and_y_of_whole_pictures_are_no_dots():
    (example,) = read_labelled(write_text("set/sites.csv", "file,label,x,y", "plate.png,oak,51.5,7.2"))
    assert example.box is None


def test_a_blank_row_and_a_picture_with_no_label_file_are_background():
    for name in ("a", "b"):
        write(f"yolo/images/train/{name}.png", np.full((20, 20), ord(name), np.uint8))
    write_text("yolo/labels/train/a.txt", "0 0.5 0.5 0.4 0.4")
    write_text("yolo/data.yaml", "train: images/train", "names: [cell]")
    write_text("yolo/images/boxes.csv", "file,label,x1,y1,x2,y2", "train/a.png,cell,6,6,14,14", "train/b.png,,,,,")
    for source in ("yolo/data.yaml", "yolo/labels/train", "yolo/images/boxes.csv"):
        assert [example.label for example in read_labelled(source, finding=True)] == ["cell", "(background)"]
