"""What each column of a table is for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from brickwork.base import BrickworkError, bad_source, labels, option
from brickwork.sources import names
from brickwork.sources.files.locating import FileLocator
from brickwork.sources.source import Reading
from brickwork.sources.tables import box_columns, our_answers
from brickwork.sources.tables.box_columns import BoxColumns
from brickwork.sources.tables.cells import flag, is_picture, plain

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
_CONFIDENCE_NAMES = ("confidence", "conf")
_MOST_SEARCHED = 100


@dataclass
class Columns:
    path: int
    label: int | None = None
    one_hot: Sequence[int] = ()
    split: int | None = None
    box: BoxColumns | None = None
    size: Sequence[int] = ()
    confidence: int | None = None
    rivals: Sequence[int] = ()  # Other columns that may hold the labels.


def names_labels(header_line: str) -> bool:
    return any(_LIKELY_LABEL.fullmatch(plain(name)) for name in re.split("[,;\t|]", header_line))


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
        classes: Mapping[str, Sequence[str]],
        reading: Reading,
    ) -> None:
        self._where, self._header, self._sample, self._reading = where, header, sample, reading
        self._names, self._classes = [plain(name) for name in header], classes

    def choose(self, locator: FileLocator) -> Columns:
        columns = Columns(self._path(locator))
        self._reading.note(f"images from column {self._shown([columns.path])}")
        if not our_answers.is_ours(self._header):  # There, a box is part of its picture's name.
            self._add_box(columns)
        label = self._asked("label_column") if self._reading.labelled else None
        columns.split = self._split({columns.path, label})
        columns.confidence = self._confidence(columns, label)
        if not self._reading.labelled or (columns.box and columns.box.has_labels and label is None):
            return columns
        if label is None and self._names[columns.path] == "label":  # As in Fiji's results, where it names the picture.
            advice = f"Add {option('label', 'NAME')}, or {option('label_column', 'Counter')} for several counters."
            raise bad_source("no_labels_given", self._where, f"does not say what its dots mark. {advice}")
        used = {columns.path, columns.split, columns.confidence, *(columns.box.indexes if columns.box else ())}
        free = [index for index in range(len(self._header)) if index not in used]
        columns.label = label
        if label is None:
            self._add_label(columns, free)
        which = [columns.label] if columns.label is not None else columns.one_hot
        self._reading.note(f"labels from {'one-hot columns' if columns.one_hot else 'column'} {self._shown(which)}")
        return columns

    def require_rivals_to_agree(self, columns: Columns, rows: Sequence[tuple[str | None, ...]]) -> None:
        """`rows` have the label and then each rival's cell. A column that groups the rows alike is no rival."""
        if columns.label is None:
            return
        ours = len({row[0] for row in rows})
        # A column that calls itself `label` is believed, unless it has only one.
        is_declared = self._names[columns.label] in LABEL_NAMES[:2] and ours > 1
        for at, rival in enumerate(columns.rivals, 1):
            theirs, pairs = len({row[at] for row in rows}), len({(row[0], row[at]) for row in rows})
            if not is_declared and theirs > 1 and not ours == theirs == pairs:
                raise self._refusal("label", [rival, columns.label])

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
        problem = f"has {problem}{lead} {listed}. Name it, as in {option(f'{role}_column', name)}"
        return bad_source("column_unclear", self._where, problem, role=role)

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
        problem = f"has no column {wanted!r}, only {labels.listing(self._header, 12)}. Correct {option(name)}."
        raise bad_source("no_such_column", self._where, problem, column=wanted)

    def _named(self, accepted: Iterable[str], role: str) -> int | None:
        for name in accepted:
            if self._names.count(name) > 1:
                problem = (
                    f"has two columns called {name!r}. Rename one of them, or give its number, "
                    f"as in {option(f'{role}_column', self._names.index(name) + 1)}"
                )
                raise bad_source("column_unclear", self._where, problem, role=role)
            if name in self._names:
                return self._names.index(name)
        return None

    def _path(self, locator: FileLocator) -> int:
        if (asked := self._asked("path_column")) is not None:
            return asked
        if our_answers.is_ours(self._header):
            return self._header.index("source")
        every = range(len(self._header))
        found = [index for index in every if any(is_picture(row[index]) for row in self._sample)]
        named = self._named(PATH_NAMES, "path")
        if named is not None and (not found or named in found):
            return named
        found = found or [index for index in every if any(map(names.mentions_image, self._cells(index)))]
        if not found and len(every) > _MOST_SEARCHED:
            problem = (
                f"has {len(every):,} columns, and none that names images. If they hold pixels, save them "
                "as an NPZ of count × height × width; if feature vectors, give them to `BrickClassifier` in Python. "
                f"Otherwise add {option('path_column', 'NAME')}."
            )
            raise bad_source("no_path_column", self._where, problem)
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
        columns.box = box_columns.choose(self._where, self._header, self._sample, self._classes, self._reading)
        if columns.box:
            columns.size = box_columns.size_columns(self._header, columns.box)
            self._reading.note(f"boxes from {self._shown(columns.box.indexes)}")

    def _confidence(self, columns: Columns, label: int | None) -> int | None:
        """Of whole pictures, a `score` may be any measure, and a confidence is only about the label."""
        if not columns.box and not self._reading.labelled:
            return None
        for index, name in enumerate(self._names):
            is_named = name in _CONFIDENCE_NAMES or (name == "score" and columns.box)
            if is_named and index != label and any(re.match(r"[\d.]", str(cell)) for cell in self._cells(index)):
                return index
        return None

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

    def _add_label(self, columns: Columns, free: list[int]) -> None:
        declared = [index for index in free if self._header[index] in self._classes]
        likely = declared or [index for index in free if _LIKELY_LABEL.fullmatch(self._names[index])]
        rest = [index for index in free if not _BOOKKEEPING.fullmatch(self._names[index])]
        named = self._named(LABEL_NAMES[:2] if declared else LABEL_NAMES, "label")
        if named is not None:
            columns.label = named
            columns.rivals = [i for i in likely if i != named and not self._names[i].endswith(("id", "idx", "index"))]
        elif len(rest) > 1 and all(flag(row[index]) is not None for row in self._sample for index in rest):
            if likely and any(sum(bool(flag(row[index])) for index in rest) != 1 for row in self._sample):
                raise self._refusal("label", rest)
            columns.one_hot = rest
        elif len(likely) == 1:
            columns.label = likely[0]
        elif not likely and len(rest) == 1 and self._may_be_labels(rest[0]):
            columns.label = rest[0]
        elif free:
            raise self._refusal("label", likely, next(iter(rest), None))
        else:
            advice = f"Add one, or give them all one label: {option('label', 'NAME')}."
            raise bad_source("no_labels_given", self._where, f"lists images, but has no label column. {advice}")

    def _may_be_labels(self, index: int) -> bool:
        """Values that never repeat are more likely captions or measurements."""
        values = [str(cell) for cell in self._cells(index)]
        return len(values) < 20 or len(set(values)) < len(values) or self._names[index].isdecimal()
