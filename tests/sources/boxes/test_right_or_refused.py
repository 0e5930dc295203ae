"""Annotations that are easily misread. Each gives the right examples, or a refusal with the option that settles it."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import colours, counts, digit_pairs, digits, encoded, found, refusal_of, write, write_folder, write_text

from brickwork import BrickworkError, Model
from brickwork.sources import Source, read_labelled, read_unlabelled

pytestmark = pytest.mark.usefixtures("_flags")

BOX = (50, 20, 78, 48)
SHARES = "0.64 0.566667 0.28 0.466667"


def scene(number=0):
    pixels = np.zeros((60, 100), np.uint8)
    pixels[20:48, 50:78] = digits(3, number, 20)[0]
    return pixels


@pytest.fixture(autouse=True)
def _a_picture():
    write("a.png", scene())


def boxes(source, **options):
    return [(example.label, example.box) for example in read_labelled(Source(source, **options))]


def as_json(data, name="a.json"):
    return write_text(name, json.dumps(data))


def coco(*annotations, picture="a.png", size=(100, 60)):
    return as_json(
        {
            "images": [{"id": 1, "file_name": picture, "width": size[0], "height": size[1]}],
            "categories": [{"id": 1, "name": "cat"}],
            "annotations": [{"image_id": 1, "category_id": 1} | annotation for annotation in annotations],
        }
    )


def voc(name, corners, size=(100, 60), more=""):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>".format(*corners)
    shape = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return write_text(name, f"<annotation>{shape}<object><name>cat</name>{box}</object>{more}</annotation>")


def turned_photo(name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    write(name, encoded(np.rot90(scene(), {3: 2, 6: 1}[orientation]), exif=exif.tobytes()))


@pytest.mark.parametrize(
    "annotation",
    [
        {"bbox": [50, 20, 28, 28], "score": 0.8},
        {"bbox": [], "segmentation": [[50, 20, 78, 30, 60, 48]]},
        {"bbox": [50, 20, 28, 28], "iscrowd": 1, "segmentation": {"counts": []}, "attributes": {"occluded": False}},
        {"segmentation": {"size": [60, 100], "counts": [50 * 60 + 20, 5, 27 * 60 + 18, 5, 1332]}},
    ],
    ids=["a score", "an outline", "CVAT's mask", "a mask alone"],
)
def test_cocos_shapes(annotation):
    assert boxes(coco(annotation)) == [("cat", BOX)]


def test_turned_boxes():
    upright = ("cat", (59, 14, 69, 54))
    assert boxes(coco({"bbox": [44, 29, 40, 10], "attributes": {"rotation": 90}})) == [upright]
    box = '<box label="cat" xtl="44" ytl="29" xbr="84" ybr="39" rotation="270"/>'
    ellipse = '<ellipse label="cat" cx="64" cy="34" rx="20" ry="5" rotation="90"/>'
    mask = '<mask label="cat" rle="0, 400" left="59" top="14" width="10" height="40"/>'
    polygon = '<polygon label="cat" points="59,14;69,20;60,54"/>'
    cvat = write_text("a.xml", f'<annotations><image name="a.png">{box}{ellipse}{mask}{polygon}</image></annotations>')
    assert boxes(cvat) == [upright] * 4
    region = {"x": 69, "y": 1400 / 60, "width": 40, "height": 1000 / 60, "rotation": 90, "rectanglelabels": ["cat"]}
    region |= {"original_width": 100, "original_height": 60}
    assert boxes(as_json([{"image": "a.png", "label": [region]}])) == [upright]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"bbox": [], "segmentation": []}, "no area"),
        ({"bbox": [5]}, "not 4 numbers"),
        ({"bbox": [1, 2, None, 4]}, "not 4 numbers"),
        ({"bbox": [1, 2, 9, 9], "category_id": 7}, "no class that the file lists"),
        ({"bbox": [1, 2, 9, 9], "score": 0.01}, "confidence is too low"),
        ({"bbox": [1, 2, 9, 9], "iscrowd": 1}, "crowd"),
        ({"bbox": [95, 2, 30, 9]}, "most of it"),
    ],
)
def test_one_bad_box_is_named_and_the_rest_are_learned(caplog, bad, cause):
    Model("model").learn(coco({"bbox": [50, 20, 28, 28]}, bad))
    assert [row.box for row in Model("model").examples()] == [BOX]
    assert cause in caplog.text


def test_voc_counts_from_one_and_does_not_score_what_is_difficult():
    corners = "<xmin>{}</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    difficult = f"<object><name>owl</name><difficult>1</difficult><bndbox>{corners.format(1)}</bndbox></object>"
    broken = f"<object><name>fox</name><bndbox>{corners.format('x')}</bndbox></object>"
    source = voc("a.xml", (51, 21, 78, 48), more=difficult + broken)
    assert boxes(source) == [("cat", BOX), ("owl", (0, 0, 9, 9)), (None, None)]
    assert found(source, testing=True) == {"cat": 1}


def test_a_voc_box_that_a_stored_model_knows_a_pixel_short_is_not_new():
    model = Model("model")
    model.learn(write_text("b.csv", "path,label,x1,y1,x2,y2", "a.png,cat,51,21,78,48", "a.png,cat,55,25,70,40"))
    source = voc("a.xml", (51, 21, 78, 48))
    assert model.learn(source).changes[0].action == "unchanged"
    model.forget("a.png#51,21,78,48")
    assert (refusal_of(model.learn, source), counts(model)) == ("held_back", {"cat": 1})


def test_a_picture_that_was_stretched_or_turned_after_it_was_annotated():
    assert boxes(voc("a.xml", (101, 21, 156, 48), (200, 60))) == [("cat", BOX)]
    assert boxes(voc("a.xml", (51, 21, 78, 48), (60, 100))) == [("cat", BOX)]  # The box shows that the size is a slip.
    with pytest.raises(BrickworkError, match=r"says 60×100.*--orientation upright"):
        boxes(voc("a.xml", (11, 21, 38, 48), (60, 100)))


@pytest.mark.parametrize(
    ("orientation", "on_stored"), [(6, "0.566667 0.36 0.466667 0.28"), (3, "0.36 0.433333 0.28 0.466667")]
)
def test_boxes_on_a_turned_photo_need_a_choice(orientation, on_stored):
    turned_photo("set/b.png", orientation)
    for line, choice in ((SHARES, "upright"), (on_stored, "stored")):
        write_text("set/b.txt", f"0 {line}")
        with pytest.raises(BrickworkError, match=r"--orientation upright.*--orientation stored"):
            boxes("set")
        assert boxes("set", orientation=choice) == [("0", BOX)]


def test_one_photos_size_settles_the_orientation_of_the_rest():
    turned_photo("set/b.png", 6)
    turned_photo("set/c.png", 3)
    voc("set/b.xml", (21, 23, 48, 50), (60, 100))
    voc("set/c.xml", (23, 13, 50, 40))
    assert boxes("set") == [("cat", BOX)] * 2


@pytest.mark.parametrize(
    ("header", "cells", "name"),
    [
        ("bbox", '"[50, 20, 28, 28]"', "xywh"),
        ("box", "50 20 78 48", "xyxy"),
        ("x,y,width,height,confidence", "64,34,28,28,0.9", "cxcywh"),
        ("x,y,width,height", "50,20,28,28", "xywh"),
    ],
)
def test_a_table_that_does_not_say_what_its_numbers_are(header, cells, name):
    source = write_text("a.csv", f"path,label,{header}", f"a.png,cat,{cells}")
    with pytest.raises(BrickworkError, match=f"--box-format {name}"):
        boxes(source)
    assert boxes(source, box_format=name) == [("cat", BOX)]


def test_a_corner_that_cannot_be_a_centre_needs_no_choice():
    assert boxes(write_text("a.csv", "path,label,x,y,w,h", "a.png,cat,2,3,28,28")) == [("cat", (2, 3, 30, 31))]


def test_sizes_under_the_headers_of_corners_are_refused():
    source = write_text("a.csv", "path,label,x1,y1,x2,y2", *(f"a.png,cat,{x},20,28,28" for x in (50, 51, 52)))
    with pytest.raises(BrickworkError, match="end before they start"):
        boxes(source)
    assert boxes(source, box_format="xywh")[0] == ("cat", BOX)


def test_a_blank_box_is_not_the_whole_picture():
    source = write_text("a.csv", "path,label,x1,y1,x2,y2", "a.png,cat,50,20,78,48", "a.png,dog,,,,", "a.png,,,,,")
    assert found(source) == {"cat": 1}


def test_hugging_faces_objects():
    rows = [{"file_name": "a.png", "objects": {"bbox": [[50, 20, 28, 28]], "category": ["cat"]}}]
    with pytest.raises(BrickworkError, match=r"'objects'.*--box-format xywh"):
        read_unlabelled(rows)
    assert boxes(rows, box_format="xywh") == [("cat", BOX)]


@pytest.mark.parametrize(
    "line",
    [
        f"{SHARES} 0.91",
        f"{SHARES} 12",
        f"{SHARES} 0.91 3",
        f"{SHARES} 0.6 0.5 2 0 0 0 0.7 0.6 1",
        "0.5 0.333333 0.78 0.4 0.7 0.8 0.55 0.7",
        "0.5 0.333333 0.78 0.4 0.7 0.8 0.55 0.7 0.93",
        "0.5 0.333333 0.78 0.4 0.7 0.8 0.55 0.7 0.93 4",
    ],
    ids=["confidence", "track", "both", "pose", "turned", "turned, with confidence", "turned and tracked"],
)
def test_long_yolo_lines(line):
    assert boxes(write_text("a.txt", f"0 {line}")) == [("0", BOX)]


def test_keypoints_that_could_be_an_outline_need_a_choice():
    source = write_text("a.txt", f"0 {SHARES} .6 .5 .98 .7 .6 .05 .55 .4 .9")
    with pytest.raises(BrickworkError, match=r"--box-format cxcywh.*--box-format polygon"):
        boxes(source)
    assert boxes(source, box_format="cxcywh") == [("0", BOX)]
    write_text("data.yaml", "names: [cat]", "kpt_shape: [3, 3]")
    assert boxes(source) == [("cat", BOX)]


def test_annotated_batches_are_one_data_set():
    for number, (batch, classes) in enumerate({"north": ["cat", "dog"], "south": ["dog", "cat"]}.items()):
        write(f"set/{batch}/a.png", scene(number))
        write_text(f"set/{batch}/a.txt", f"0 {SHARES}", "1 .5 .5 .9 .9")
        write_text(f"set/{batch}/classes.txt", *classes)
    assert [label for label, box in boxes("set") if box == BOX] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Car 0.00 0 -1.58 50 20 78 48 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"),
        ("a.png.json", '{"objects": [{"classTitle": "cat", "points": {"exterior": [[50, 20], [78, 48]]}}]}'),
        ("all.json", '[{"image": "a.png", "annotations": [{"label": "cat", "coordinates": {"x": 64, "y": 34}}]}]'),
        ("all.json", '{"a.png1": {"filename": "a.png", "regions": [{"shape_attributes": {"x": 50}}]}}'),
    ],
    ids=["KITTI", "Supervisely", "Create ML", "VIA"],
)
def test_other_annotations_are_refused_by_name(name, content):
    write("set/a.png", scene())
    write_text(f"set/{name}", content)
    with pytest.raises(BrickworkError, match=rf"{name}.*a format that we do not read.*COCO"):
        found("set")


def detection(confidence, *species, category="1"):
    return {"category": category, "conf": confidence, "bbox": [0.5, 1 / 3, 0.28, 28 / 60], "classifications": species}


def test_a_detectors_doubts_are_not_taught():
    detections = [
        detection(0.9, ["1", 0.1], ["2", 0.8]),
        detection(0.9, ["1", 0.6]),
        detection(0.25, ["1", 0.9]),
        detection(0.9),
        detection(0.9, category="2"),
        detection(0.9, category="9"),
    ]
    info = {
        "detector_metadata": {"typical_detection_threshold": 0.3},
        "classifier_metadata": {"typical_classification_threshold": 0.75},
    }
    names = {
        "detection_categories": {"1": "animal", "2": "person"},
        "classification_categories": {"1": "fox", "2": "owl"},
    }
    source = as_json({"info": info, "images": [{"file": "a.png", "detections": detections}], **names})
    assert found(source) == {"owl": 1, "person": 1}


def test_speciesnet_teaches_species_and_not_the_ranks_above_them():
    taxa = {"1;aves;strigiformes;strigidae;bubo;bubo;eagle-owl": 0.9, "2;aves;;;;;bird": 0.9, "3;;;;;;animal": 0.9}
    taxa |= {"4;mammalia;carnivora;canidae;vulpes;vulpes;red fox": 0.2}
    rows = [
        {"filepath": "a.png", "detections": [detection(0.9)], "prediction": taxon, "prediction_score": score}
        for taxon, score in taxa.items()
    ]
    assert boxes(as_json({"predictions": rows})) == [("eagle-owl", BOX)]


def test_microsofts_megadetector():
    as_list = [{"file": "a.png", "detections": [{"category": "animal", "confidence": 0.9, "bbox": BOX}]}]
    by_picture = [{"img_id": "a.png", "bbox": [BOX], "category": [0], "confidence": [0.9]}]
    for data in (as_list, {"annotations": by_picture, "categories": {"0": "animal"}}):
        assert boxes(as_json(data)) == [("animal", BOX)]


def test_whole_pictures_labelled_in_a_drawing_tool():
    labelme = as_json({"shapes": [], "flags": {"cat": True, "dog": False}, "imagePath": "a.png"})
    cvat = write_text("all.xml", '<annotations><image name="a.png"><tag label="cat"/></image></annotations>')
    assert boxes(labelme) == boxes(cvat) == boxes(coco({})) == [("cat", None)]


def test_evaluate_never_falls_back_to_the_training_split():
    write("set/images/train/a.png", scene())
    write_text("set/labels/train/a.txt", f"0 {SHARES}")
    for line, cause in (("val: /data/holdout", "holdout"), ("val: /other/images", "other"), ("", "--split train")):
        write_text("set/data.yaml", "train: images/train", line, "names: [cat, dog]")
        assert found("set") == {"cat": 1}
        with pytest.raises(BrickworkError, match=cause):
            found("set", testing=True)
    write("set/images/held/a.png", scene(1))
    write_text("set/labels/held/a.txt", f"1 {SHARES}")
    write_text("set/data.yaml", "train: images/train", "validation: images/held", "names: [cat, dog]")
    assert found("set", testing=True) == {"dog": 1}

    write_folder("folders/train", digit_pairs([0, 1]))
    write_text("all.csv", "path,label,split", "a.png,cat,train")
    np.savez("all.npz", x_train=digits(0), y_train=[0] * 10)
    for source in ("folders", "all.csv", "all.npz"):
        with pytest.raises(BrickworkError, match="none to test on"):
            found(source, testing=True)
        assert found(source, testing=True, split="train")
    assert found(shutil.copy("all.csv", "train.csv"), testing=True) == {"cat": 1}


def test_a_blank_example_is_named_and_left_out():
    night = np.random.default_rng(0).integers(0, 12, (28, 28), np.uint8)
    write_folder("set", [(night, "0"), *digit_pairs([0, 1], 0, 3)])
    outcome = Model("model").learn("set")
    assert [(Path(skipped.source).name, skipped.code) for skipped in outcome.skipped] == [("0.png", "featureless")]
    assert counts(Model("model")) == {"0": 3, "1": 3}


def test_a_label_of_blanks_is_left_out_unless_it_is_meant(model):
    write_folder("set", [*digit_pairs([7], 0, 3), (np.full((28, 28), 90, np.uint8), "wall")])
    assert [row.code for row in model.learn("set").skipped] == ["featureless"]
    assert "wall" not in model.labels
    model.learn("set", anyway=True)
    assert counts(model)["wall"] == 1


def test_a_nearly_flat_picture_is_not_blank():
    sea = [(picture // 12 + 40, "sea") for picture in colours((60, 90, 120))]
    assert not Model("model", encoder="edges").learn(sea).skipped


def test_labels_that_the_encoder_cannot_tell_apart_are_refused():
    ink = digits(3)[0]
    pairs = [(np.dstack([ink, ink, ink]), "grey"), (ink, "white")]
    with pytest.raises(BrickworkError, match=r"'grey' and 'white' are all the same.*--anyway"):
        Model("model", encoder="edges").learn(pairs)
    assert not Path("model").exists()


def test_a_lone_folder_beside_a_table_is_no_label():
    write("set/Fotos/a.png", scene())
    write_text("set/l.csv", "Datei;Art;Left (px);Top (px);Width (px);Height (px)", "a.png;Bär;50;20;28;28")
    assert boxes("set") == [("Bär", BOX)]
    write("set/l.csv", "Datei;Art\na.png;Bär".encode("cp1252"))
    with pytest.raises(BrickworkError, match="--encoding"):
        boxes("set")


def test_the_last_of_label_studios_rows_for_a_picture_counts():
    region = {
        "y": 0,
        "width": 10,
        "height": 50,
        "rectanglelabels": ["cat"],
        "original_width": 100,
        "original_height": 60,
    }
    rows = [{"image": "a.png", "annotator": x, "label": [region | {"x": x}]} for x in (1, 2)]
    assert boxes(as_json(rows)) == [("cat", (2, 0, 12, 30))]


def test_labelmes_groups_and_its_own_copy_of_the_picture():
    parts = [
        {"label": "cat", "group_id": 1, "points": points} for points in ([[50, 20], [60, 30]], [[70, 40], [78, 48]])
    ]
    ignored = {"label": "__ignore__", "points": [[1, 1], [9, 9]]}
    data = {
        "shapes": [*parts, ignored],
        "imagePath": "gone.png",
        "imageData": base64.b64encode(encoded(scene())).decode(),
    }
    (example,) = read_labelled(as_json(data, "gone.json"))
    assert (example.label, example.box, example.picture().tobytes()) == ("cat", BOX, digits(3)[0].tobytes())


def test_a_box_that_was_corrected_in_our_own_table():
    source = write_text("a.csv", "source,label,remoteness,left,top,right,bottom", '"a.png#1,1,9,9",cat,0.5,50,20,78,48')
    assert boxes(source) == [("cat", BOX)]
