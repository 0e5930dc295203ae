"""What camera-trap detectors write: MegaDetector, Microsoft's MegaDetector, and SpeciesNet."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import Doubt, Drawn
from brickwork.sources.example import Example
from brickwork.sources.files import texts
from brickwork.sources.files.document import Document, expecting
from brickwork.sources.source import Reading

_ANIMAL = "animal"
_CATEGORIES = {"1": _ANIMAL, "2": "person", "3": "vehicle"}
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
        least = (info.get("detector_metadata") or {}).get("typical_detection_threshold", shapes.LEAST_CONFIDENCE)
        surest = (info.get("classifier_metadata") or {}).get("typical_classification_threshold")

        def drawn(detection: dict[str, Any]) -> Drawn:
            box = _in_shares(detection, data["detection_categories"], least)
            if not detection.get("classifications"):
                return box
            number, confidence = max(detection["classifications"], key=lambda pair: pair[1])[:2]
            species = (data.get("classification_categories") or {str(number): number}).get(str(number))
            return _as_species(box, texts.label_or_none(species), confidence >= (surest or _LEAST_SPECIES_CONFIDENCE))

        found = [_annotated(document, each["file"], each, drawn) for each in data["images"]]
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
    found = []
    with expecting(document, "SpeciesNet JSON"):
        rows = document.json["predictions"]
        ranks = {_ranks(row["prediction"]) for row in rows if row.get("prediction")}
        broader = {named[:length] for named in ranks for length in range(len(named))}
        for row in rows:
            picture = _annotated(document, row["filepath"], row, lambda each: _in_shares(each, _CATEGORIES))
            best = max(picture.drawn, key=lambda drawn: drawn.confidence or 0)
            if row.get("prediction") and best.category == _ANIMAL:  # It classifies only the surest box.
                is_sure = row.get("prediction_score", 1) >= _LEAST_SPECIES_CONFIDENCE
                is_sure &= _ranks(row["prediction"]) not in broader
                species = texts.label_or_none(row["prediction"].rpartition(";")[2])
                picture.drawn[picture.drawn.index(best)] = _as_species(best, species, is_sure)
            found.append(picture)
    return _examples(document, found, reading)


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
