"""The marker files of Cell Counter, in Fiji and ImageJ: an XML file of dots for each picture."""

from xml.etree.ElementTree import Element

from brickwork.base import first_line
from brickwork.sources import names
from brickwork.sources.boxes import shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import Drawn
from brickwork.sources.files import texts
from brickwork.sources.files.document import Document
from brickwork.sources.source import Reading


def is_mine(document: Document) -> bool:
    return document.suffix == ".xml" and "<CellCounter_Marker_File" in document.start


def read(document: Document, reading: Reading) -> Annotated:
    """It saves `CellCounter_a.xml` for `a.tif`. A counter that nobody named is called by its number."""
    own = names.stem(document.place.name).removeprefix("CellCounter_")
    try:
        root = document.xml()
    except ValueError as error:
        why = f"it is not a sound Cell Counter file ({first_line(error)}). Save its markers again."
        return Annotated(str(document), [own]).spoil(why)
    written = (root.findtext("Image_Properties/Image_Filename") or "").strip()
    found = Annotated(str(document), list(filter(None, [written, own])))
    for counter in root.findall("Marker_Data/Marker_Type"):
        label = texts.label_or_none(counter.findtext("Name")) or f"Type {counter.findtext('Type', '').strip()}"
        for number, marker in enumerate(counter.findall("Marker"), 1):
            found.drawn.append(shapes.read_one(f"{document}, marker {number} of {label}", _dot, marker, label))
    return found


def _dot(marker: Element, label: str) -> Drawn:
    point = shapes.numbers([marker.findtext("MarkerX"), marker.findtext("MarkerY")], 2)
    return Drawn(label, shapes.at_point(*point), is_dot=True)
