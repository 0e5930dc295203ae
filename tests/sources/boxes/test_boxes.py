"""Boxes in each format, and the pictures that they are cut from."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageFile
from samples import counts, digits, encoded, found, warnings_in, write, write_text

from brickwork import BrickworkError, Model
from brickwork.base import limits
from brickwork.sources import Source, read_labelled, read_unlabelled
from brickwork.sources.streams import stream_unlabelled

pillow_heif.register_heif_opener()

WIDTH, HEIGHT = 100, 60
BOXES = {"no": (3, 5, 31, 33), "007": (60, 30, 88, 58)}  # Names that YAML would take for other things.


def scene(number=0):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for digit, (left, top, right, bottom) in enumerate(BOXES.values()):
        pixels[top:bottom, left:right] = digits(digit, number, 20)[0]
    return pixels


def voc(name, boxes=BOXES, size=(WIDTH, HEIGHT)):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{k}</name><bndbox>{corners.format(v[0] + 1, v[1] + 1, *v[2:])}</bndbox></object>"
        for k, v in boxes.items()
    )
    shape = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>{name}</filename>{shape}{objects}</annotation>"


def sized(box, across=1, down=1):
    return [box[0] / across, box[1] / down, (box[2] - box[0]) / across, (box[3] - box[1]) / down]


def write_yolo(folder):
    shares = [sized(box, WIDTH, HEIGHT) for box in BOXES.values()]
    lines = [f"{k} {x + w / 2:.6f} {y + h / 2:.6f} {w:.6f} {h:.6f}" for k, (x, y, w, h) in enumerate(shares)]
    for n in range(2):
        write_text(f"{folder}/{n}.txt", *lines)


def write_set(form, root="set"):
    """Two pictures in `images`, with their boxes in one format. Gives the annotations."""
    for n in range(2):
        write(f"{root}/images/{n}.png", scene(n))
    rows = [(n, k, name, box) for n in range(2) for k, (name, box) in enumerate(BOXES.items())]
    if form == "voc":
        for n in range(2):
            write_text(f"{root}/Annotations/{n}.xml", voc("stale.png"))
        return Path(root, "Annotations")
    if form in ("yolo", "yaml"):
        write_yolo(f"{root}/labels")
        if form == "yaml":
            return write_text(f"{root}/data.yaml", "path: /home/other/set", "train: images", "names: [no, 007]")
        return write_text(f"{root}/labels/classes.txt", *BOXES).parent
    if form in ("labelme", "cvat", "label studio", "label studio csv"):
        return write_drawn_by_a_tool(form, root)
    if form == "corners":
        lines = (f"{n}.png,{name},{','.join(map(str, box))}" for n, _, name, box in rows)
        return write_text(f"{root}/boxes.csv", "filename,class,xmin,ymin,xmax,ymax", *lines)
    if form == "shares":
        lines = (f"{n},{name},{','.join(map(str, sized(box, WIDTH, HEIGHT)))}" for n, _, name, box in rows)
        return write_text(f"{root}/boxes.csv", "id,kind,bbox_x,bbox_y,bbox_width,bbox_height", *lines)
    if form == "coco":
        data = {
            "images": [{"id": n, "file_name": f"{n}.png", "width": WIDTH, "height": HEIGHT} for n in range(2)],
            "categories": [{"id": k + 5, "name": name} for k, name in enumerate(BOXES)],
            "annotations": [{"image_id": n, "category_id": k + 5, "bbox": sized(box)} for n, k, _, box in rows],
        }
        return write_text(f"{root}/annotations/instances.json", json.dumps(data))
    hits = [{"category": str(k), "conf": 0.9, "bbox": sized(b, WIDTH, HEIGHT)} for k, b in enumerate(BOXES.values())]
    pictures = [{"file": f"images/{n}.png", "detections": hits} for n in range(2)]
    data = {"images": pictures, "detection_categories": dict(enumerate(BOXES))}
    return write_text(f"{root}/found.json", json.dumps(data))


def write_drawn_by_a_tool(form, root):
    if form == "labelme":
        shapes = [{"label": k, "points": [v[2:], v[:2]], "shape_type": "rectangle"} for k, v in BOXES.items()]
        for n in range(2):
            write_text(f"{root}/json/{n}.json", json.dumps({"shapes": shapes, "imagePath": f"..\\images\\{n}.png"}))
        return Path(root, "json")
    if form == "cvat":
        drawn = "".join('<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(k, *v) for k, v in BOXES.items())
        pictures = (f'<image name="{n}.png" width="{WIDTH}" height="{HEIGHT}">{drawn}</image>' for n in range(2))
        return write_text(f"{root}/annotations.xml", "<annotations><version>1.1</version>", *pictures, "</annotations>")
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    regions = [
        dict(zip(("x", "y", "width", "height"), sized(box, WIDTH / 100, HEIGHT / 100), strict=True))
        | {"rectanglelabels": [name]}
        for name, box in BOXES.items()
    ]
    if form == "label studio":
        done = [{"result": [{"id": at, "value": region} | size for at, region in enumerate(regions)]}]
        tasks = [{"data": {"image": f"/data/upload/1/{n}.png"}, "annotations": done} for n in range(2)]
        return write_text(f"{root}/export.json", json.dumps(tasks))
    cell = json.dumps([region | size for region in regions]).replace('"', '""')
    return write_text(f"{root}/export.csv", "id,image,label", *(f'{n},{n}.png,"{cell}"' for n in range(2)))


def summary(examples):
    return [(Path(e.name).name, e.label, e.box, e.digest(), e.picture().tobytes()) for e in examples]


TOOLS = ["labelme", "cvat", "label studio", "label studio csv"]


@pytest.mark.parametrize("form", ["voc", "yolo", "yaml", "corners", "shares", "coco", "megadetector", *TOOLS])
def test_every_format_gives_the_same_examples(caplog, form):
    annotations, expected = write_set(form), summary(read_labelled(write_set("voc", "other")))
    assert expected[1][:3] == ("0.png#60,30,88,58", "007", BOXES["007"])
    assert expected[1][4] == digits(1)[0].tobytes()
    assert len({each[3] for each in expected}) == 4
    for source in (annotations, "set", shutil.make_archive("packed", "zip", ".", "set")):
        assert summary(read_labelled(source)) == expected
    assert [example.box for example in read_unlabelled(annotations)] == [*BOXES.values()] * 2
    assert not any(example.box for example in read_unlabelled("set"))
    shutil.move("set/images", "moved")
    assert len(read_labelled(Source(annotations, images="moved"))) == 4
    assert not warnings_in(caplog)


@pytest.mark.parametrize("layout", ["{split}/{part}", "{part}/{split}"])
def test_yolos_splits(layout):
    for split, count in (("train", 2), ("valid", 1)):
        write_yolo(folder := Path("set", layout.format(split=split, part="labels")))
        for n in range(2):
            write(f"set/{layout.format(split=split, part='images')}/{n}.png", scene(n))
        write_text(folder / "1.txt", *(["0 0.1 0.1 0.5 0.1 0.3 0.5"] if count == 2 else []))
    splits = {"train": "train", "val": "valid", "test": "test"}
    lines = [f"{key}: ../{layout.format(split=split, part='images')}" for key, split in splits.items()]
    write_text("set/data.yaml", *lines, "names:", "  0: cat", "  1: dog")
    assert found("set") == {"cat": 2, "dog": 1}
    assert read_labelled("set")[-1].box == (10, 6, 50, 30)
    assert found("set/data.yaml", testing=True) == found("set", split="val") == {"cat": 1, "dog": 1}


def test_label_folders_with_annotations_in_them_stay_label_folders():
    for label in ("cat", "dog"):
        write(f"set/{label}/0.png", scene())
        write_text(f"set/{label}/0.xml", voc("0.png", {label: BOXES["no"], "bowl": BOXES["007"]}))
    assert set(found("set")) == {"cat", "dog"}


@pytest.mark.parametrize("padding", [{}, {"all": (0, 0, WIDTH, HEIGHT)}], ids=["apart", "overlapping"])
def test_a_picture_is_decoded_once(monkeypatch, padding):
    for n in range(12):
        write(f"set/{n}.png", scene(n))
        write_text(f"set/{n}.xml", voc(f"{n}.png", BOXES | padding))
    load, decoded = ImageFile.ImageFile.load, []
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda self: (self.tile and decoded.append(1), load(self))[1])
    Model("model", encoder="edges").learn("set")
    assert counts(Model("model")) == dict.fromkeys(BOXES | padding, 12)
    assert len(decoded) == 12
    assert read_labelled("set")[1].picture().tobytes() == digits(1)[0].tobytes()


def test_boxes_outlast_a_full_store_and_a_journey(monkeypatch):
    expected = summary(read_labelled(write_set("voc")))
    monkeypatch.setattr(limits, "BOX_BYTES", 1)
    examples = read_labelled("set")
    assert summary(examples) == summary(examples) == expected
    travelling = pickle.dumps(examples)
    monkeypatch.chdir("set/images")
    assert summary(pickle.loads(travelling)) == expected


def test_a_small_box_comes_from_the_full_size_picture():
    write("big.jpg", encoded(np.random.default_rng(0).integers(0, 255, (1200, 1600), np.uint8), "JPEG"))
    (example,) = read_unlabelled("big.jpg#700,500,720,530")
    assert np.array_equal(example.picture(), np.asarray(Image.open("big.jpg"))[500:530, 700:720])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_boxes_lie_in_the_upright_picture(kind):
    (exif := Image.Exif())[0x0112] = 6
    write("0.png", encoded(np.rot90(scene()), kind, exif=exif.tobytes()))
    example = read_labelled(write_text("0.xml", voc("0.png")))[1]
    assert example.box == BOXES["007"]
    assert np.abs(np.atleast_3d(example.picture())[..., 0] - digits(1)[0].astype(int)).mean() < 6


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_from_a_tool_that_ignored_the_orientation(orientation):
    (exif := Image.Exif())[0x0112] = orientation
    write("0.png", encoded(scene(), exif=exif.tobytes()))
    example = read_labelled(write_text("0.xml", voc("0.png")))[1]
    assert sorted(example.picture().flat) == sorted(digits(1)[0].flat)


def test_boxes_that_do_not_fit():
    write("0.png", scene())
    boxes = {"over": (-4, 40, 30, 64), "flat": (5, 5, 6, 9), "away": (200, 0, 230, 9), "back": (29, 29, 11, 11)}
    source = write_text("0.xml", voc("0.png", boxes))
    assert [example.box for example in read_labelled(source)] == [(0, 40, 30, 60), None, None, (10, 10, 30, 30)]
    assert [each.error[:17] for each in Model("model").learn(source, anyway=True).skipped] == [
        "the box has no ar",
        "the box lies outs",
    ]
    assert read_labelled(write_text("0.xml", voc("0.png", {"a": (20, 20, 60, 80)}, (200, 120))))[0].box == (
        10,
        10,
        30,
        40,
    )


@pytest.mark.parametrize(
    ("form", "file", "text", "message"),
    [
        ("yolo", "labels/0.txt", "0 50 30 20 20", "line 1.*shares"),
        ("yolo", "labels/0.txt", "9 .5 .5 .2 .2", "class 9"),
        ("voc", "Annotations/0.xml", "<annotation><object>", "not sound Pascal VOC"),
        ("voc", "images/0.png", "", "not an image"),
        ("corners", "boxes.csv", "path,label,x1,y1,x2,y2\n0.png,a,1,2,nan,4", "line 2.*not 4 numbers"),
        ("coco", "annotations/instances.json", '{"images": [{"id": 1}]}', "lacks 'file_name'"),
    ],
)
def test_a_faulty_annotation_names_the_cause(form, file, text, message):
    source = write_set(form)
    write_text(f"set/{file}", text)
    with pytest.raises(BrickworkError, match=message):
        Model("model", encoder="edges").learn(source, strict=True)


def test_our_own_answers_for_boxes_go_back_into_learn():
    expected = summary(examples := read_labelled(write_set("voc")))
    rows = (f'"{e.name}",{e.label},0.5,{",".join(map(str, e.box))}' for e in examples)
    assert (
        summary(read_labelled(write_text("out/a.csv", "source,label,remoteness,left,top,right,bottom", *rows)))
        == expected
    )


def test_a_detector_feeds_frames_with_their_boxes():
    def detections():
        for frame in map(scene, range(2)):
            yield [{"image": frame, "x1": a, "y1": b, "x2": c, "y2": d} for a, b, c, d in BOXES.values()]

    _, second = stream_unlabelled(detections())
    assert [example.name for example in second] == ["#1#3,5,31,33", "#1#60,30,88,58"]
    assert np.array_equal(second[1].picture(), digits(1, 1)[0])


def test_a_picture_stands_for_the_boxes_that_it_taught():
    (model := Model("model")).learn(write_set("voc"))
    assert [row.box for row in model.examples("set/images/0.png") if row.label == "no"] == [BOXES["no"]]
    model.forget("set/images/0.png", erase=True)
    assert counts(model) == {"007": 1, "no": 1}
