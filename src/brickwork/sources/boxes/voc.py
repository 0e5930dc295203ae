"""Pascal VOC: an XML file for each picture."""

from xml.etree.ElementTree import Element

from brickwork.base import first_line
from brickwork.sources.boxes import shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import Doubt, Drawn
from brickwork.sources.files import places, texts
from brickwork.sources.files.document import Document
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading


def is_mine(document: Document) -> bool:
    if document.suffix != ".xml" or "<annotation" not in document.start or "<annotations" in document.start:
        return False
    return "<filename" in document.start or "<object" in document.start


def read(document: Document, reading: Reading) -> Annotated:
    try:
        root = document.xml()
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
    except ValueError as error:
        why = f"it is not sound Pascal VOC ({first_line(error)}). Correct it, or export it again."
        return Annotated.by_sidecar(document.place).spoil(why)
    found = Annotated.by_sidecar(document.place, (root.findtext("filename") or "").strip())
    size = shapes.size_of(root.findtext("size/width"), root.findtext("size/height"))
    for number, element in enumerate(root.findall("object"), 1):
        found.drawn.append(shapes.read_one(f"{document}, object {number}", _drawn, element, size, reading))
    return found


def listed_splits(folder: Place, reading: Reading) -> dict[str, str]:
    """The split of each picture's stem, by the lists in ImageSets."""
    lists = {split: folder / f"ImageSets/Main/{split}.txt" for split in ("trainval", "train", "val", "test")}
    listed = {split: texts.read_text(file, reading) for split, file in lists.items() if places.is_file(file)}
    return {line.strip(): split for split, text in listed.items() for line in text.splitlines()}


def _drawn(element: Element, size: tuple[float, float] | None, reading: Reading) -> Drawn:
    layout = shapes.LAYOUTS.get(shapes.chosen_format(reading) or "", shapes.from_corners)
    corners = shapes.numbers((element.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")), 4)
    (degrees,) = shapes.numbers([element.findtext("attributes/attribute[name='rotation']/value") or 0])  # CVAT's.
    is_difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
    return Drawn(
        texts.label_or_none(element.findtext("name")),
        shapes.turned(layout(*corners), degrees),
        size=size,
        counts_from=1,
        doubt=Doubt.DIFFICULT if is_difficult and reading.testing else None,
    )
