"""The table of formats. The first one that knows a file for its own reads it."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from brickwork.base import bad_source
from brickwork.sources import names
from brickwork.sources.boxes import annotations, cell_counter, coco, cvat, detectors, label_studio, labelme, voc, yolo
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.decoding import causes
from brickwork.sources.example import Example
from brickwork.sources.files import places
from brickwork.sources.files.document import Document, Unrecognised, holds_shapes
from brickwork.sources.files.locating import FileLocator
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading
from brickwork.sources.tables import arrays, manifests, parquet


@dataclass(frozen=True)
class Format:
    """One file describes many pictures."""

    name: str
    is_mine: Callable[[Document], bool]
    read: Callable[[Document, Reading], list[Example]]


@dataclass(frozen=True)
class SidecarFormat:
    """Each picture has a file of its own, and they are read together."""

    name: str
    is_mine: Callable[[Document], bool]
    read_all: Callable[[Place, Sequence[Place], Reading], list[Example]]

    def read(self, document: Document, reading: Reading) -> list[Example]:
        return self.read_all(document.place, [document.place], reading)


def _read_each(
    read: Callable[[Document, Reading], Annotated], where: Place, files: Sequence[Place], reading: Reading
) -> list[Example]:
    by_folder: dict[Place, list[Annotated]] = {}
    for file in files:
        by_folder.setdefault(file.parent, []).append(read(Document(file, reading), reading))
    pairs = []
    for folder, annotated in by_folder.items():
        pairs += annotations.located(annotated, FileLocator(folder, folder, reading), reading)
    return annotations.examples_of(where, pairs, reading)


def _has_suffix(*suffixes: str) -> Callable[[Document], bool]:
    return lambda document: document.suffix in suffixes


FORMATS: list[Format | SidecarFormat] = [
    SidecarFormat("YOLO", yolo.is_boxes, yolo.read_files),
    SidecarFormat("Pascal VOC", voc.is_mine, functools.partial(_read_each, voc.read)),
    SidecarFormat("LabelMe", labelme.is_mine, functools.partial(_read_each, labelme.read)),
    SidecarFormat("Cell Counter", cell_counter.is_mine, functools.partial(_read_each, cell_counter.read)),
    Format("YOLO", yolo.is_description, yolo.read_description),
    Format("CVAT", cvat.is_mine, cvat.read),
    Format("MegaDetector", detectors.is_megadetector, detectors.read_megadetector),
    Format("MegaDetector", detectors.is_microsofts, detectors.read_microsofts),
    Format("SpeciesNet", detectors.is_speciesnet, detectors.read_speciesnet),
    Format("COCO", coco.is_mine, coco.read),
    Format("Label Studio", label_studio.is_mine, manifests.read_label_studio),
    Format("a table", manifests.is_json_rows, manifests.read_json_rows),
    Format("a table", _has_suffix(".jsonl", ".ndjson"), manifests.read_json_lines),
    Format("a table", _has_suffix(*names.TABLES), manifests.read_delimited),
    Format("Parquet", _has_suffix(".parquet"), parquet.read),
    Format("NPZ", _has_suffix(".npz"), arrays.read_npz),
    Format("IDX", lambda document: names.is_idx(document.place.name), arrays.read_idx),
]
SIDECAR_FORMATS = [each for each in FORMATS if isinstance(each, SidecarFormat)]
_WE_READ = f"We read {', '.join(dict.fromkeys(each.name for each in FORMATS))}. Export one of those."
_NUMBERS_AND_A_NAME = re.compile(r"\s*(\S+[ \t,]+)?(-?[\d.]+[ \t,]+){3,}-?[\d.]+")


def read_document(file: Place, reading: Reading) -> list[Example] | None:
    """None for a file that can only be an image. Raises Unrecognised for one that describes no data set."""
    document = Document(file, reading)
    for candidate in FORMATS:
        if candidate.is_mine(document):
            reading.note(f"as {candidate.name}")
            return candidate.read(document, reading)
    if document.suffix in names.WORKBOOKS:
        raise bad_source("unsupported_format", file, "is a workbook. Save its sheet as CSV, and give that.")
    if document.suffix not in (".json", ".xml", *names.YAML):
        return None
    causes.refuse_stand_in(file, places.start_of(file))
    if document.has_rows("image_id", "bbox"):
        advice = "Put it as `annotations` in a COCO file that has their `images`."
        raise bad_source("unsupported_format", file, f"is a list of COCO results, which names no files. {advice}")
    if is_other_annotations(document):
        refuse_annotations(file)
    raise Unrecognised("unsupported_format", f"{document.suffix[1:].upper()}, in no format that we know. {_WE_READ}")


def is_other_annotations(document: Document) -> bool:
    return (
        bool(_NUMBERS_AND_A_NAME.match(document.start)) if document.suffix == ".txt" else holds_shapes(document.start)
    )


def refuse_annotations(file: Place) -> NoReturn:
    raise bad_source("unsupported_format", file, f"holds annotations in a format that we do not read. {_WE_READ}")
