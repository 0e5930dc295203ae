"""What each column of a table is for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError
from brickwork.base.notices import warn
from brickwork.sources import boxes, names
from brickwork.sources.locating import FileLocator
from brickwork.sources.source import Reading

# In order of preference, without case, spaces or punctuation.
PATH_NAMES = ("path", "filepath", "imagepath", "imgpath", "file", "filename", "imagefile", "image", "photo")
LABEL_NAMES = ("label", "labels", "class", "classname", "category")

_LIKELY_LABEL = re.compile(
    r"(label|class|category|species|breed|choice|target|diagnosis|dx|tag|product|defect|(common|scientific)name)"
    r"(e?s)?(name|id|idx|index)?|y"
)
_BOOKKEEPING = re.compile(
    r"(unnamed\d+|index(level\d+)?|id|annotationid|annotator|createdat|updatedat|leadtime|(image)?(width|height)"
    r"|conf|confidence|score)?"
)
_SPLIT_NAMES = ("split", "splits", "subset", "partition", "set", "dataset", "usage", "phase")
_SPLIT_FLAG = re.compile(r"is(train|test|val)(ing|id|idation)?(set|data|img|image)?")
_BOX_LAYOUTS: dict[str, Callable[..., boxes.Corners]] = {
    **dict.fromkeys(("left top right bottom", "xmin ymin xmax ymax", "minx miny maxx maxy"), lambda *corners: corners),
    **dict.fromkeys(("x0 y0 x1 y1", "x1 y1 x2 y2", "xtl ytl xbr ybr"), lambda *corners: corners),
    **dict.fromkeys(("x y w h", "left top w h", "xmin ymin w h", "x1 y1 w h"), boxes.from_size),
    **dict.fromkeys(("cx cy w h", "xc yc w h", "xcenter ycenter w h", "centerx centery w h"), boxes.from_centre),
}
_FLAGS = {"0": False, "0.0": False, "false": False, "": False, "1": True, "1.0": True, "true": True}
_MOST_SEARCHED = 100


@dataclass
class Columns:
    path: int
    label: int | None = None
    one_hot: Sequence[int] = ()
    split: int | None = None
    box: Sequence[int] = ()
    corners: Callable[..., boxes.Corners] | None = None
    size: Sequence[int] = ()


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def flag(cell: object) -> bool | None:
    return _FLAGS.get("" if cell is None else str(cell).lower())


def is_picture(cell: object) -> bool:
    if isinstance(cell, Mapping):
        return "bytes" in cell
    return isinstance(cell, bytes | Image.Image) or len(getattr(cell, "shape", ())) > 1


def split_of(name: str, cell: object) -> str:
    """A column such as `is_valid` holds yes or no."""
    if found := _SPLIT_FLAG.fullmatch(plain(name)):
        return found[1] if flag(cell) else "test" if found[1] == "train" else "train"
    return "" if cell is None else str(cell)


class Chooser:
    """Judges by the header and the first rows. `classes` are the columns that are declared to hold class numbers."""

    def __init__(
        self,
        where: str,
        header: Sequence[str],
        sample: Sequence[Sequence[Any]],
        classes: Collection[str],
        reading: Reading,
    ) -> None:
        self._where, self._header, self._sample, self._reading = where, header, sample, reading
        self._names, self._classes = [plain(name) for name in header], classes

    def choose(self, locator: FileLocator) -> Columns:
        columns = Columns(self._path(locator))
        self._reading.note(f"images from column {self._shown([columns.path])}")
        self._add_box(columns)
        label = self._asked("label_column") if self._reading.labelled else None
        columns.split = self._split({columns.path, label})
        if self._reading.labelled:
            used = {columns.path, columns.split, *columns.box}
            free = [index for index in range(len(self._header)) if index not in used]
            columns.label, columns.one_hot = (label, ()) if label is not None else self._label(free)
            which = [columns.label] if columns.label is not None else columns.one_hot
            self._reading.note(f"labels from {'one-hot columns' if columns.one_hot else 'column'} {self._shown(which)}")
        if not columns.box:
            self._warn_of_unread_boxes()
        return columns

    def _shown(self, indexes: Iterable[int], most: int = 5) -> str:
        return labels.listing((self._header[index] for index in indexes), most)

    def _cells(self, index: int) -> list[Any]:
        return [cell for row in self._sample if (cell := row[index]) is not None and (is_picture(cell) or str(cell))]

    def _refusal(self, role: str, candidates: Sequence[int], guess: int | None = None) -> BrickworkError:
        guess = candidates[0] if candidates else guess
        name = "NAME" if guess is None else self._header[guess] or guess + 1
        problem = f"several columns that may be the {role}" if candidates else f"no {role} column that we can tell"
        listed = self._shown(candidates or range(len(self._header)), 12)
        lead = ":" if candidates else f"; its {labels.counted(len(self._header), 'column')} are"
        return BrickworkError(
            "column_unclear",
            f"{self._where} has {problem}{lead} {listed}. Name it, as in {option(f'{role}_column', name)}",
            source=self._where,
            role=role,
        )

    def _asked(self, name: str) -> int | None:
        if (wanted := self._reading.ask(name)) is None:
            return None
        if isinstance(wanted, str):
            if wanted in self._header:
                return self._header.index(wanted)
            if plain(wanted) and plain(wanted) in self._names:
                return self._names.index(plain(wanted))
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(self._header):
            return int(wanted) - 1
        raise BrickworkError(
            "no_such_column",
            f"{self._where} has no column {wanted!r}, only {labels.listing(self._header, 12)}. Correct {option(name)}.",
            source=self._where,
            column=wanted,
        )

    def _named(self, accepted: Iterable[str], role: str) -> int | None:
        for name in accepted:
            if self._names.count(name) > 1:
                raise BrickworkError(
                    "column_unclear",
                    f"{self._where} has two columns called {name!r}. Rename one of them, or give its number, "
                    f"as in {option(f'{role}_column', self._names.index(name) + 1)}",
                    source=self._where,
                    role=role,
                )
            if name in self._names:
                return self._names.index(name)
        return None

    def _path(self, locator: FileLocator) -> int:
        if (asked := self._asked("path_column")) is not None:
            return asked
        every = range(len(self._header))
        found = [index for index in every if any(is_picture(row[index]) for row in self._sample)]
        named = self._named(PATH_NAMES, "path")
        if named is not None and (not found or named in found):
            return named
        if not found and self._names[:1] == ["source"] and "remoteness" in self._names:
            return 0
        found = found or [index for index in every if any(map(names.mentions_image, self._cells(index)))]
        if not found and len(every) > _MOST_SEARCHED:
            raise BrickworkError(
                "no_path_column",
                f"{self._where} has {len(every):,} columns, and none that names images. If they hold pixels, save them "
                "as an NPZ of count × height × width; if feature vectors, give them to `BrickClassifier` in Python. "
                f"Otherwise add {option('path_column', 'NAME')}.",
                source=self._where,
            )
        if not found:
            others = [i for i in every if self._names[i] and not _LIKELY_LABEL.fullmatch(self._names[i])]
            present = {i: locator.count_present(list(set(map(str, self._cells(i))))) for i in others}
            found = [index for index, count in present.items() if count == max(present.values()) > 0]
            ids = [index for index in others if self._names[index].endswith("id")]
            if not found and len(ids) == 1:
                return ids[0]  # So that the message is about its missing files.
        if len(found) != 1:
            raise self._refusal("path", found)
        return found[0]

    def _add_box(self, columns: Columns) -> None:
        short = [re.sub("^(b?box|roi)(?=.)", "", name).replace("centre", "center") for name in self._names]
        short = [{"width": "w", "height": "h"}.get(name, name) for name in short]
        # A later `bbox_width` wins over the picture's own `width`.
        at = {short[index]: index for index in sorted(range(len(short)), key=lambda i: "box" in self._names[i])}
        for layout, corners in _BOX_LAYOUTS.items():
            if all(name in at for name in layout.split()):
                columns.box, columns.corners = [at[name] for name in layout.split()], corners
                self._reading.note(f"boxes from {self._shown(columns.box)}")
                for size in (("imagewidth", "imageheight"), ("width", "height")):
                    found = [self._names.index(name) for name in size if name in self._names]
                    if len(found) == 2 and set(found).isdisjoint(columns.box):
                        columns.size = columns.size or found
                return

    def _warn_of_unread_boxes(self) -> None:
        packed = [index for index, name in enumerate(self._names) if re.fullmatch("(b|bounding)?box(es)?", name)]
        if packed or (self._names[0] == "1" and len(self._names) > 4):
            warn(
                "boxes_unclear",
                f"{self._where} may hold boxes, but does not say which number is which, so whole pictures are used. "
                "To use boxes, give them four columns with the headers left,top,right,bottom or x,y,width,height.",
                source=self._where,
            )

    def _split(self, used: set[int | None]) -> int | None:
        for index, name in enumerate(self._names):
            if (
                index in used
                or re.match("label|class|category", name)
                or any(map(is_picture, cells := self._cells(index)))
            ):
                continue
            values = set(map(str, cells))
            kinds = {names.split_kind(value) for value in values}
            if (
                name == "split"
                or (name in _SPLIT_NAMES and any(map(names.is_split, values)))
                or _SPLIT_FLAG.fullmatch(name)
            ):
                return index
            if len(kinds) > 1 and all(map(names.is_split, values)):
                return index
        return None

    def _label(self, free: list[int]) -> tuple[int | None, Sequence[int]]:
        declared = [index for index in free if self._header[index] in self._classes]
        likely = declared or [index for index in free if _LIKELY_LABEL.fullmatch(self._names[index])]
        rest = [index for index in free if not _BOOKKEEPING.fullmatch(self._names[index])]
        named = self._named(LABEL_NAMES[:2] if declared else LABEL_NAMES, "label")
        if named is not None:
            self._warn_of_rivals(named, likely)
            return named, ()
        if len(rest) > 1 and all(flag(row[index]) is not None for row in self._sample for index in rest):
            if likely and any(sum(bool(flag(row[index])) for index in rest) != 1 for row in self._sample):
                raise self._refusal("label", rest)
            return None, rest
        if len(likely) == 1:
            return likely[0], ()
        if not likely and len(rest) == 1:
            cells = [str(cell) for cell in self._cells(rest[0])]
            if len(cells) < 20 or len(set(cells)) < len(cells) or self._names[rest[0]].isdecimal():
                return rest[0], ()  # Values that never repeat are more likely captions or measurements.
        if not free:
            raise BrickworkError(
                "no_labels_given",
                f"{self._where} lists images, but has no label column. Add one, or give them all one label: "
                f"{option('label', 'NAME')}.",
                source=self._where,
            )
        raise self._refusal("label", likely, next(iter(rest), None))

    def _warn_of_rivals(self, chosen: int, likely: list[int]) -> None:
        rivals = [i for i in likely if i != chosen and not self._names[i].endswith(("id", "idx", "index"))]
        if rivals:
            warn(
                "label_column_guessed",
                f"The labels of {self._where} are taken from the column {self._header[chosen]!r}, but "
                f"{self._shown(rivals)} may hold them too. "
                f"To choose, add {option('label_column', self._header[rivals[0]])}",
                source=self._where,
                column=self._header[chosen],
            )
