"""What camera-trap detectors write: MegaDetector, Microsoft's MegaDetector, and SpeciesNet."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from brickwork.base import bad_source
from brickwork.sources import names
from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import Doubt, Drawn
from brickwork.sources.example import Example
from brickwork.sources.files import texts
from brickwork.sources.files.document import Document, expecting
from brickwork.sources.origin import Origin
from brickwork.sources.source import Reading

_ANIMAL = "animal"
_CATEGORIES = {"1": _ANIMAL, "2": "person", "3": "vehicle"}
_SPECIES = "processed_classification"
_WHOLE_PICTURE = "0"
_SPECIESNET_VERSION = "20261015"
_SPECIES_SHAPES = {"classifications", "classifications_list", "raw_classifications", "processed_classifications"}
_SETTLED = ("person", "vehicle")
_LEAST_SPECIES_CONFIDENCE = 0.5  # Where a file states none.
_NO_SPECIES = (_ANIMAL, "blank", "empty", "unknown", "no cv result", "human", "vehicle")
_NOTHING = Drawn(None, None, confidence=0.0, doubt=Doubt.FAINT)  # So that an empty picture keeps its row.


def is_megadetector(document: Document) -> bool:
    return document.has_keys("images", "detection_categories") and not document.has_keys("annotations")


def is_microsofts(document: Document) -> bool:
    is_by_picture = document.has_keys("annotations") and not document.has_keys("images") and "img_id" in document.start
    return is_by_picture or document.has_rows("file", "detections")


def is_speciesnet(document: Document) -> bool:
    return document.has_keys("predictions") and '"filepath"' in document.start


def read_megadetector(document: Document, reading: Reading) -> list[Example]:
    data = document.json
    with expecting(document, "MegaDetector JSON"):
        info = data.get("info") or {}
        if not str(version := info.get("format_version", 1)).startswith(("1.", "0.")) and version != 1:
            problem = f"has version {version} of MegaDetector's format, and we read version 1. Upgrade Brickwork."
            raise bad_source("unsupported_format", document, problem)
        taxa = {number: _ranks(taxon) for number, taxon in data.get("classification_category_descriptions", {}).items()}
        broader = _above(taxa.values())
        least = (info.get("detector_metadata") or {}).get("typical_detection_threshold", shapes.LEAST_CONFIDENCE)
        surest = (info.get("classifier_metadata") or {}).get("typical_classification_threshold")

        def drawn(detection: dict[str, Any]) -> Drawn:
            box = _in_shares(detection, data["detection_categories"], least)
            if not detection.get("classifications"):
                return box
            number, confidence = max(detection["classifications"], key=lambda pair: pair[1])[:2]
            species = (data.get("classification_categories") or {str(number): number}).get(str(number))
            is_sure = confidence >= (surest or _LEAST_SPECIES_CONFIDENCE) and taxa.get(str(number)) not in broader
            return _as_species(box, texts.label_or_none(species), is_sure)

        rows = [frame for row in data["images"] for frame in _by_frame(_only(row, data["detection_categories"]))]
        found = [_annotated(document, each["file"], each, drawn) for each in rows]
    return _examples(document, found, reading)


def read_microsofts(document: Document, reading: Reading) -> list[Example]:
    """Its command line writes a list, and its library a list for each picture. Both give corners in pixels."""
    data = document.json

    def drawn(detection: dict[str, Any]) -> Drawn:
        if "conf" in detection:  # The `images` of the original format, on their own.
            return _in_shares(detection, _CATEGORIES)
        (confidence,) = shapes.numbers([detection["confidence"]], 1)
        category = texts.label_or_none(detection["category"])
        corners = shapes.from_corners(*shapes.numbers(detection["bbox"], 4))
        is_in_shares, doubt = shapes.look_like_shares(corners), shapes.doubt_of(confidence)
        return Drawn(category, corners, is_in_shares, confidence=confidence, category=category, doubt=doubt)

    with expecting(document, "MegaDetector JSON"):
        rows = data if isinstance(data, list) else [_as_row(each, data["categories"]) for each in data["annotations"]]
        found = [_annotated(document, row["file"], row, drawn) for row in rows]
    return _examples(document, found, reading)


def read_speciesnet(document: Document, reading: Reading) -> list[Example]:
    with expecting(document, "SpeciesNet JSON"):
        version = (document.json.get("info") or {}).get("format_version", _SPECIESNET_VERSION)
        if version != _SPECIESNET_VERSION:
            problem = f"has version {version} of SpeciesNet's format, and we read {_SPECIESNET_VERSION}."
            raise bad_source("unsupported_format", document, f"{problem} Upgrade Brickwork.")
        rows = document.json["predictions"]
        _require_final_species(document, [*rows, *(each for row in rows for each in row.get("detections") or ())])
        rows = list(map(_with_species_on_boxes, rows))
        detections = [each for row in rows for each in row.get("detections") or ()]
        broader = _above(_ranks(each[_SPECIES]["class"]) for each in detections if each.get(_SPECIES))

        def drawn(detection: dict[str, Any]) -> Drawn:
            box, named = _in_shares(detection, _CATEGORIES), detection.get(_SPECIES)
            if not named or box.category != _ANIMAL:
                return box
            is_sure = named.get("score", 1) >= _LEAST_SPECIES_CONFIDENCE and _ranks(named["class"]) not in broader
            return _as_species(box, texts.label_or_none(named["class"].rpartition(";")[2]), is_sure)

        found = [_annotated(document, row["filepath"], row, drawn) for row in rows]
    return _examples(document, found, reading)


def _only(row: dict[str, Any], categories: dict[str, str]) -> dict[str, Any]:
    """A category that is not listed, such as that of a whole picture, is no detection."""
    if not row.get("detections"):
        return row
    is_listed = (str(each.get("category", "1")) in categories for each in row["detections"])
    return row | {"detections": list(itertools.compress(row["detections"], is_listed))}


def _by_frame(row: dict[str, Any]) -> list[dict[str, Any]]:
    """A clip's row becomes one for each frame that has a box."""
    frames = defaultdict(list)
    for detection in row.get("detections") or ():
        frames[detection.get("frame_number")].append(detection)
    if not names.is_video(row["file"]):
        return [row]
    if frames and not row.get("frame_rate"):
        return [{"file": row["file"], "failure": "it gave the clip no `frame_rate`"}]
    timed = {Origin(row["file"], None, round(number / row["frame_rate"], 3)): its for number, its in frames.items()}
    return [{"file": str(frame), "detections": its} for frame, its in timed.items()] or [
        row | {"file": str(Origin(row["file"], None, 0.0))}
    ]


def _require_final_species(document: Document, entries: Iterable[dict[str, Any]]) -> None:
    keys = {key for entry in entries for key in entry}
    if (others := keys & _SPECIES_SHAPES) and not keys & {_SPECIES, "prediction"}:
        problem = f"has `{min(others)}` and no `{_SPECIES}`. Run the whole of SpeciesNet, with its ensemble step."
        raise bad_source("unsupported_format", document, problem)


def _with_species_on_boxes(row: dict[str, Any]) -> dict[str, Any]:
    """Where SpeciesNet names a whole picture, it goes by the surest box."""
    named = {"class": row["prediction"], "score": row.get("prediction_score", 1)} if row.get("prediction") else None
    for each in row.get("detections") or ():
        if each.get("category") == _WHOLE_PICTURE:
            named = each.get(_SPECIES)
    row = _only(row, _CATEGORIES)
    if not named or not row.get("detections"):
        return row
    best = max(row["detections"], key=lambda each: each.get("conf", 1))
    return row | {"detections": [{_SPECIES: named} | each if each is best else each for each in row["detections"]]}


def _above(taxa: Iterable[tuple[str, ...]]) -> set[tuple[str, ...]]:
    return {ranks[:length] for ranks in taxa for length in range(1, len(ranks))}


def _as_row(picture: dict[str, Any], categories: dict[str, str] | None) -> dict[str, Any]:
    detections = [
        {"bbox": box, "category": (categories or {str(number): number}).get(str(number)), "confidence": confidence}
        for box, number, confidence in zip(picture["bbox"], picture["category"], picture["confidence"], strict=True)
    ]
    return {"file": picture["img_id"], "detections": detections}


def _ranks(taxon: str) -> tuple[str, ...]:
    """Of `id;class;order;family;genus;species;common name`, the ranks that are filled in."""
    return tuple(filter(None, taxon.split(";")[1:-1]))


def _annotated(document: Document, file: object, row: dict[str, Any], drawn: Any) -> Annotated:
    picture = Annotated(f"{document}, {file}", [str(file)])
    failure = row.get("failure") or row.get("failures")
    if failure and not row.get("detections"):
        return picture.spoil(f"the detector failed on it ({failure}). Run the detector on it again.")
    if row.get("detections") is None:
        return picture.spoil("it has no `detections`. Run the detector on it.")
    for number, detection in enumerate(row["detections"], 1):
        picture.drawn.append(shapes.read_one(f"{picture.where}, detection {number}", drawn, detection))
    picture.drawn = picture.drawn or [_NOTHING]
    return picture


def _in_shares(detection: dict[str, Any], categories: dict[str, str], least: float = shapes.LEAST_CONFIDENCE) -> Drawn:
    category = texts.label_or_none(categories.get(str(detection["category"])))
    (confidence,) = shapes.numbers([detection.get("conf", 1)], 1)
    return Drawn(
        category,
        shapes.from_size(*shapes.numbers(detection["bbox"], 4)),
        shares=True,
        is_upright=True,
        confidence=confidence,
        category=category,
        doubt=shapes.doubt_of(confidence, least),
    )


def _as_species(box: Drawn, species: str | None, is_sure: bool) -> Drawn:
    if is_sure and (species or "").casefold() not in _NO_SPECIES:
        return replace(box, label=species)
    return replace(box, doubt=box.doubt or Doubt.UNNAMED) if box.category == _ANIMAL else box


def _examples(document: Document, found: Sequence[Annotated], reading: Reading) -> list[Example]:
    """A label `animal` would compete with every species, so beside them it is no label."""
    if any(drawn.label != drawn.category for picture in found for drawn in picture.drawn):
        for picture in found:
            picture.drawn = [_as_species(box, None, False) if box.label == _ANIMAL else box for box in picture.drawn]
    for picture in found:
        picture.drawn = [replace(box, is_settled=box.category in _SETTLED) for box in picture.drawn]
    return annotations.beside(document.place, found, reading)
