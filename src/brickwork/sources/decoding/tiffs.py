"""What a TIFF may hold beyond one picture of one, three or four bands."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from brickwork.base import Notice, UnreadableImage

_KIND, _WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _BANDS, _SUB_IMAGES = 254, 256, 257, 258, 262, 277, 330
_DESCRIPTION, _NO_DATA, _DNG = 270, 42113, 50706
_RAW = "it is a camera's RAW file, which we do not read. Export it as JPEG."
_REDUCED, _MASK = 1, 4
_SENSOR_DATA = (32803, 34892)
_FEWEST_SHADES = 16


def is_tiff(start: bytes) -> bool:
    return start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def _directory(file: Any, offset: int | None = None) -> Any:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    file.seek(0)
    header = file.read(16)
    tags = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
    file.seek(tags.next if offset is None else offset)
    tags.load(file)
    return tags


def explain_refusal(file: io.BufferedIOBase) -> UnreadableImage:
    """Why Pillow would not open it."""
    with contextlib.suppress(Exception):  # Its tags may be as broken as the rest.
        tags = _directory(file)
        if _DNG in tags or tags.get(_PHOTOMETRIC) in _SENSOR_DATA:
            return UnreadableImage("unsupported_format", _RAW)
        bands, bits = tags.get(_BANDS, 1), tags[_BITS][0]
        if bands not in (1, 3):
            return UnreadableImage(
                "unsupported_format", f"it is a TIFF of {bands} bands. Keep 1 or 3, as with `gdal_translate -b`."
            )
        return UnreadableImage(
            "unsupported_format",
            f"it is a TIFF of {bands} × {bits}-bit values, in a layout that we do not read. "
            "Save it as 8-bit or 16-bit grey or RGB.",
        )
    return UnreadableImage("damaged_image", "it is a TIFF that is damaged or cut off. Replace it with a whole copy.")


def left_out(image: Any) -> Iterator[Notice]:
    """Warnings of what the first page lacks. It raises if that is not the picture. To be asked before it is loaded."""
    tags = image.tag_v2
    if _DNG in tags or (tags.get(_KIND, 0) & _REDUCED and _SUB_IMAGES in tags):
        raise UnreadableImage("unsupported_format", _RAW)
    if tags.next and not image.tell() and _is_another_page(image):
        if channels := re.search(r'(?:channels=|SizeC=")([2-9]|\d\d)', str(tags.get(_DESCRIPTION, ""))):
            message = (
                f"its {channels[1]} channels are pages, and the first alone is not the picture. Merge them into RGB."
            )
            raise UnreadableImage("unsupported_format", message)
        yield Notice(
            "pages_dropped",
            "Of a TIFF with several pages, only the first is read. If the rest matter, save each as a file.",
        )
    if (bands := tags.get(_BANDS, 1)) > (used := len(set(image.getbands()) - {"X"})):
        yield Notice(
            "bands_dropped",
            f"Of a TIFF of {bands} bands, only the first {used} can be used. If the rest matter, keep the best 3.",
        )


def _is_another_page(image: Any) -> bool:
    """Smaller copies and masks do not count."""
    if image.fp is None or image.fp.closed:
        return True
    position = image.fp.tell()
    try:
        return not _directory(image.fp, image.tag_v2.next).get(_KIND, 0) & (_REDUCED | _MASK)
    except Exception:  # A broken second page does not spoil the first.
        return True
    finally:
        image.fp.seek(position)


def without_no_data(image: Any, values: np.ndarray, shades: np.ndarray, remarks: list[Notice]) -> np.ndarray | None:
    """The values with their declared gaps made black, if the gaps left too few `shades` to show anything."""
    try:
        declared = float(str(image.tag_v2[_NO_DATA]).strip("\0 "))
    except (AttributeError, KeyError, ValueError):
        return None
    with np.errstate(all="ignore"):
        gaps = np.isclose(values, declared, rtol=1e-6, atol=0)
    if not declared or not gaps.any() or gaps.all():
        return None
    if np.ptp(shades[~gaps]) < _FEWEST_SHADES:
        return np.where(gaps, min(values[~gaps].min(), 0), values)
    remarks.append(
        Notice(
            "no_data_as_shade",
            f"A TIFF's no-data value, {declared:g}, is read as a shade, and sets its scale. Replace it with 0.",
        )
    )
    return None
