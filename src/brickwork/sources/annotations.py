"""Annotations in JSON and XML: COCO, MegaDetector, Label Studio and Pascal VOC."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, UnreadableImage, first_line
from brickwork.base.notices import warn
from brickwork.sources import boxes, names, places, splits, tables, texts
from brickwork.sources.boxes import Drawn
from brickwork.sources.example import Example, NoLabel
from brickwork.sources.locating import FileLocator, Wanted
from brickwork.sources.places import Place
from brickwork.sources.source import Reading

_USUAL_CONFIDENCE = 0.2


@dataclass
class Annotated:
    """A picture, by each name that it may have, and what was drawn on it."""

    where: str
    names: Sequence[str]
    drawn: list[Drawn] = field(default_factory=list)
    fault: str | None = None


def examples_of(where: object, annotated: Sequence[Annotated], locator: FileLocator, reading: Reading) -> list[Example]:
    if empty := sum(not each.drawn and not each.fault for each in annotated):
        reading.note(f"{labels.counted(empty, 'picture')} with no box")
    if empty == len(annotated):
        raise BrickworkError(
            "no_boxes", f"{where} holds no boxes. To use whole pictures, give their folder.", source=where
        )
    annotated = [each for each in annotated if each.drawn or each.fault]
    files = locator.find([Wanted(each.names[0]) for each in annotated])
    lost = [index for index, file in enumerate(files) if not file and annotated[index].names[1:]]
    for index, file in zip(lost, locator.find([Wanted(annotated[index].names[1]) for index in lost]), strict=True):
        files[index] = file
    pictures, pairs = [], []
    for each, file in zip(annotated, files, strict=True):
        fault = UnreadableImage("bad_annotation", each.fault) if each.fault else None
        if fault or not file:
            pictures.append(Example(each.where, None, fault or locator.absent(each.names[0])))
        else:
            pictures.append(places.example(file))
        for drawn in each.drawn or [Drawn(None, None)]:
            if not reading.labelled:
                pairs.append((pictures[-1], replace(drawn, label=None)))
            elif drawn.label is not None or fault:
                pairs.append((pictures[-1], drawn))
            else:
                pairs.append(
                    (Example(each.where, None, NoLabel("label_missing", "a box has no class. Give it one.")), drawn)
                )
    locator.require_any(pictures)
    return boxes.cut_out(where, pairs, reading)


@contextlib.contextmanager
def expecting(where: object, form: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise BrickworkError(
            "bad_annotation", f"{where} is not sound {form} ({problem}). Correct it, or export it again.", source=where
        ) from error


def _label(name: object) -> str | None:
    return None if name is None or not str(name).strip() else labels.normalise(name)


def read_json(place: Place, reading: Reading) -> list[Example]:
    data = texts.read_json(place, reading)
    if isinstance(data, list) and data and all(isinstance(each, dict) for each in data):
        if "image_id" in data[0] and "bbox" in data[0]:
            raise BrickworkError(
                "unsupported_format",
                f"{place} is a list of COCO results, which names no files. Put it as `annotations` in a COCO file "
                "that has their `images`.",
                source=place,
            )
        with expecting(place, "Label Studio JSON"):
            records = [_task(place, each) if isinstance(each.get("data"), dict) else each for each in data]
        return tables.read_table(tables.of_records(place, enumerate(records)), reading)
    if not isinstance(data, dict) or not isinstance(data.get("images"), list):
        raise texts.Unrecognised(
            "unsupported_format",
            "JSON, but not COCO, MegaDetector, Label Studio or a list of rows. "
            "Export one of those, or a CSV with the columns path and label.",
        )
    is_coco = "annotations" in data or "detection_categories" not in data
    reading.note(form := "COCO JSON" if is_coco else "MegaDetector JSON")
    with expecting(place, form):
        annotated = (_coco if is_coco else _megadetector)(place, data, reading)
    return examples_of(place, annotated, FileLocator(place, place.parent, reading, place.name), reading)


def _task(place: Place, task: dict[str, Any]) -> dict[str, Any]:
    results = [
        r["value"] for each in task.get("annotations", ()) if not each.get("was_cancelled") for r in each["result"]
    ]
    if any("x" in value or "points" in value for value in results):
        raise BrickworkError(
            "unsupported_format",
            f"{place} holds Label Studio's own boxes, which we do not read. Export COCO or YOLO.",
            source=place,
        )
    choices = dict.fromkeys(choice for value in results for choice in value.get("choices", ()))
    return task["data"] | {"label": list(choices)}


def _coco(place: Place, data: dict[str, Any], reading: Reading) -> list[Annotated]:
    classes = {str(each["id"]): each["name"] for each in data.get("categories", ())}
    pictures = {str(each["id"]): each for each in data["images"]}
    if len(pictures) < len(data["images"]):
        raise ValueError("two images have the same id")
    found = {key: Annotated(f"{place}, image {key}", [str(each["file_name"])]) for key, each in pictures.items()}
    crowds = 0
    for each in data["annotations"]:
        if (key := str(each["image_id"])) not in found:
            found[key] = Annotated(f"{place}, image {key}", [""], fault="`images` does not list it. Add it there.")
        if key not in pictures:
            continue
        if each.get("iscrowd") in (1, "1") and reading.labelled:
            crowds += 1
            continue
        number = each.get("category_id")
        label = _label(classes.get(str(number)) if classes else number)
        width, height = boxes.numbers(pictures[key].get(side) or 0 for side in ("width", "height"))
        corners = boxes.from_size(*boxes.numbers(each["bbox"])) if each.get("bbox") else _outline(each)
        shares = corners is not None and max(corners) <= 1.01 and any(value % 1 for value in corners)
        found[key].drawn.append(Drawn(label, corners, shares, (width, height)))
    if crowds:
        warn(
            "crowds_left_out",
            f"Left out {labels.counted(crowds, 'crowd')} in {place}, since an example shows one thing.",
            source=place,
            count=crowds,
        )
    return list(found.values())


def _outline(annotation: dict[str, Any]) -> boxes.Corners | None:
    """Without a box or a polygon, as in camera-trap sets, the label is the whole picture's."""
    if not (polygons := annotation.get("segmentation")):
        return None
    return boxes.around(boxes.numbers(value for polygon in polygons for value in polygon))


def _megadetector(place: Place, data: dict[str, Any], reading: Reading) -> list[Annotated]:
    detector = (data.get("info") or {}).get("detector_metadata") or {}
    least = 0 if reading.predicting else detector.get("typical_detection_threshold", _USUAL_CONFIDENCE)
    found, faint = [], 0
    for picture in data["images"]:
        found.append(annotated := Annotated(f"{place}, {picture['file']}", [str(picture["file"])]))
        if picture.get("failure"):
            annotated.fault = f"the detector failed on it ({picture['failure']}). Run the detector on it again."
        for each in picture.get("detections") or ():
            if each.get("conf", 1) < least:
                faint += 1
                continue
            label = data["detection_categories"].get(str(each["category"]), each["category"])
            if each.get("classifications"):
                number = max(each["classifications"], key=lambda pair: pair[1])[0]
                label = data.get("classification_categories", {}).get(str(number), number)
            annotated.drawn.append(Drawn(_label(label), boxes.from_size(*boxes.numbers(each["bbox"])), shares=True))
    if faint:
        warn(
            "faint_detections_left_out",
            f"Left out {labels.counted(faint, 'detection')} in {place} with a confidence under {least}. "
            "To use one, raise its `conf`.",
            source=place,
            count=faint,
        )
    return found


def is_voc(file: Place) -> bool:
    start = places.start_of(file).replace(b"\0", b"")
    return b"<annotation" in start and b"<annotations" not in start and (b"<filename" in start or b"<object" in start)


def read_voc(where: Place, files: Sequence[Place], reading: Reading) -> list[Example]:
    """`where` is the one file, or the folder that holds them all."""
    reading.note("Pascal VOC boxes")
    folder = where if places.is_folder(where) else where.parent
    split_of = _image_sets(folder, reading) if folder is where else {}
    its = [split_of.get(names.stem(f.name)) or splits.of_path(str(f).removeprefix(str(folder))) for f in files]
    wanted = splits.choose(where, its, reading)
    by_folder: dict[Place, list[Annotated]] = {}
    for file, split in zip(files, its, strict=True):
        if split in wanted:
            by_folder.setdefault(file.parent, []).append(_voc(file, reading))
    groups = {each: group for each, group in by_folder.items() if any(a.drawn or a.fault for a in group)} or by_folder
    return [
        e for each, group in groups.items() for e in examples_of(each, group, FileLocator(each, each, reading), reading)
    ]


def _image_sets(folder: Place, reading: Reading) -> dict[str, str]:
    lists = {split: folder / f"ImageSets/Main/{split}.txt" for split in ("trainval", "train", "val", "test")}
    listed = {split: texts.read_text(file, reading) for split, file in lists.items() if places.is_file(file)}
    return {line.strip(): split for split, text in listed.items() for line in text.splitlines()}


def _voc(file: Place, reading: Reading) -> Annotated:
    found = Annotated(str(file), [names.stem(file.name)])
    try:
        try:
            root = ElementTree.fromstring(texts.read_bytes(file))
        except (ElementTree.ParseError, ValueError, LookupError):  # It may be in a code page.
            root = ElementTree.fromstring(texts.read_text(file, reading))
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
        # Renaming the files leaves <filename> stale, so the annotation's own name comes first.
        written = (root.findtext("filename") or "").strip()
        own_first = [written, found.names[0]] if names.stem(written) == found.names[0] else [found.names[0], written]
        found.names = list(filter(None, own_first))
        width, height = boxes.numbers(
            (root.findtext(f"size/{side}") or "").strip() or 0 for side in ("width", "height")
        )
        for each in root.findall("object"):
            left, top, right, bottom = boxes.numbers(
                each.findtext(f"bndbox/{n}") for n in ("xmin", "ymin", "xmax", "ymax")
            )
            label = _label((each.findtext("name") or "").strip())
            found.drawn.append(Drawn(label, (left, top, right, bottom), size=(width, height)))
    except (ElementTree.ParseError, ValueError, TypeError) as error:
        problem = "an object has no whole <bndbox>" if isinstance(error, TypeError) else first_line(error)
        found.drawn, found.fault = [], f"it is not sound Pascal VOC ({problem}). Correct it, or export it again."
    return found
