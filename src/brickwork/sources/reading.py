"""From a path, a table or a Python object to examples. No image is decoded here."""

import dataclasses
import glob
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.base import (
    BRICK_SUFFIX,
    BrickworkError,
    NamedBytes,
    UnreadableImage,
    bad_source,
    labels,
    log,
    option,
    user_path,
    warn,
)
from brickwork.base.paths import is_live_address
from brickwork.sources import names
from brickwork.sources.boxes import annotations, boxed
from brickwork.sources.boxes.boxed import Boxed
from brickwork.sources.boxes.shapes import Drawn, at_point
from brickwork.sources.decoding import causes
from brickwork.sources.example import Example, NotDownloaded, Recurring
from brickwork.sources.files import archives, places, splits, texts, trees
from brickwork.sources.files.document import Unrecognised
from brickwork.sources.files.places import Place
from brickwork.sources.folders import layouts
from brickwork.sources.memory import in_memory
from brickwork.sources.moving import clips, key_frames, live
from brickwork.sources.origin import Origin
from brickwork.sources.readers import read_document
from brickwork.sources.source import Reading, Source
from brickwork.sources.spool import Spool
from brickwork.sources.tables import objects, tables

_NAMED_ONE_BY_ONE = 3
_NEEDING_A_READER = ("path_column", "label_column", "images", "split")


def exists(path: str) -> bool:
    return os.path.exists(user_path(path))


def reading_for(options: Source, labelled: bool, testing: bool = False, **rest: bool) -> Reading:
    def pictures_in(path: Path) -> list[Example]:
        return read_unlabelled(Source(path, orientation=options.orientation))

    return Reading(options, labelled, testing, pictures_in, **rest)  # type: ignore[arg-type]


def read_unlabelled(source: Any, finding: bool = False) -> list[Example]:
    """Every image of `source`, in order. A missing file stays in the list, to fail when it is read."""
    return list(_read(source, reading_for(unwrapped(source), labelled=False, testing=True, finding=finding)))


def unwrapped(source: Any) -> Source:
    options = Source(source)
    while isinstance(options.source, Source):
        options = options.source.within(options)
    return options


def read_labelled(
    source: Any,
    label: object = None,
    only: Iterable[object] | None = None,
    prefix: str = "",
    *,
    testing: bool = False,
    finding: bool = False,
) -> list[Example]:
    """Examples under their labels in the model. Only an unreadable one may lack a label. Clips give frames."""
    reading = reading_for(unwrapped(source), label is None, testing, must_exist=True, finding=finding)
    examples = list(_read(source, reading))
    if label is not None:
        name = labels.normalise(label)
        for example in examples:
            example.label = example.label if finding and example.label == labels.BACKGROUND else name
            example.listed = example.listed and frozenset([name])
    if not examples:
        raise BrickworkError("no_images", "The source holds no images. Give at least one.")
    if only is not None or prefix:
        new = labels.renaming((e.label for e in examples if e.label is not None), only, prefix)
        if finding and (only is None or testing):
            new[labels.BACKGROUND] = labels.BACKGROUND
        examples = [
            dataclasses.replace(e, label=new.get(e.label or ""), listed=e.listed and frozenset(new.values()))
            for e in examples
            if e.label in new or not e.label
        ]
    _warn_of_spellings(examples)
    return _with_faults_summed(list(key_frames.in_place_of_clips(examples)))


def _warn_of_spellings(examples: list[Example]) -> None:
    usual: dict[str, str] = {}
    counts = Counter(example.label for example in examples if example.label)
    pairs = [(a, b) for a, _ in counts.most_common() if (b := usual.setdefault(a.strip().casefold(), a)) != a]
    if pairs:
        more = f", and {len(pairs) - 1:,} more differ from another only in case or spaces" if pairs[1:] else ""
        warn(
            "similar_labels",
            f"{pairs[0][0]!r} is a label beside {pairs[0][1]!r}{more}. If they are one, correct the source.",
            label=pairs[0][0],
            other=pairs[0][1],
        )


def _with_faults_summed(examples: list[Example]) -> list[Example]:
    """The first of many rows with the same fault stands for them all."""
    counts = Counter(type(example.content) for example in examples if isinstance(example.content, Recurring))
    for kind, count in counts.items():
        if count > _NAMED_ONE_BY_ONE:
            first = next(example for example in examples if type(example.content) is kind)
            fault = first.content
            assert isinstance(fault, Recurring)
            message = f"{fault} The same goes for {count - 1:,} more, {count:,} in all."
            first.content = UnreadableImage(fault.code, message, **fault.fields, count=count)
            examples = [example for example in examples if type(example.content) is not kind]
    return examples


def _read(source: Any, reading: Reading) -> Iterator[Example]:
    if isinstance(source, Source):
        yield from _read_with_options(source, reading)
    elif table := objects.as_table(source):
        yield from _read_table(table, reading)
    elif isinstance(source, Mapping):
        yield from _read_mapping(source, reading)
    elif isinstance(source, str | os.PathLike | NamedBytes | Boxed) or objects.is_one_picture(source):
        yield from _read_items([source], reading)
    elif isinstance(source, np.ndarray) and source.dtype.kind in "buif" and source.ndim > 2 and not reading.labelled:
        yield from (Example(f"#{index}", None, picture) for index, picture in enumerate(source))  # Often thousands.
    elif isinstance(source, Iterable) or hasattr(source, "__getitem__"):
        yield from _read_items(source, reading)
    else:
        raise BrickworkError(
            "not_a_source", f"{source!r:.60} is not a source. Give a path, images, or (image, label) pairs."
        )


def _read_with_options(source: Source, outer: Reading) -> Iterator[Example]:
    reading = dataclasses.replace(outer, options=source.within(outer.options), asked=set())
    examples = _read(source.source, reading)
    if (source.start, source.end) != (None, None):
        span = reading.options.span
        examples = (dataclasses.replace(example, span=span) for example in examples)
    yield from examples
    outer.asked |= reading.asked
    if source.split not in (None, splits.ALL) and "split" not in reading.asked and reading.testing:
        message = (
            f"The source has no splits, so it has no {source.split!r}. To use all of it, leave {option('split')} out."
        )
        raise BrickworkError("no_such_split", message, split=source.split)
    for name in _NEEDING_A_READER:
        is_idle = getattr(source, name) not in (None, splits.ALL) and name not in reading.asked
        if is_idle and (reading.labelled or name != "label_column"):
            warn("option_unused", f"{option(name)} has no effect on this source, and all of it is read.", option=name)


def _read_mapping(source: Mapping[Any, Any], reading: Reading) -> Iterator[Example]:
    """A label for each path, one row, or a Hugging Face DatasetDict."""
    if all(map(names.mentions_image, source)):
        yield from _read_items(list(source.items()), reading)
        return
    if not any(hasattr(each, "column_names") for each in source.values()):
        yield from _read_items([source], reading)
        return
    wanted = splits.choose("The data set", map(str, source), reading)
    for split, dataset in source.items():
        if str(split) in wanted:
            yield from _read(dataset, reading.inside_split())


def _is_a_source_itself(item: Any) -> bool:
    is_rows = isinstance(item, list) and all(isinstance(each, Mapping) for each in item)  # As a detector gives.
    return is_rows or isinstance(item, Source) or hasattr(item, "columns") or hasattr(item, "column_names")


def _read_items(source: Any, reading: Reading) -> Iterator[Example]:
    # What the caller already holds in memory is used in place; what is made on demand is spooled.
    spool = None if isinstance(source, list | tuple) or hasattr(source, "shape") else Spool()
    for are_rows, numbered in itertools.groupby(enumerate(objects.items(source)), lambda p: isinstance(p[1], Mapping)):
        if are_rows:
            yield from _read_table(tables.of_records(None, numbered), reading)
            continue
        for index, item in numbered:
            if isinstance(item, Example):
                yield dataclasses.replace(item)  # The caller's own is not to be relabelled.
            elif isinstance(item, Boxed):
                yield from boxed.examples_of(in_memory(f"#{index}", item.image, None, spool), item, reading)
            elif _is_a_source_itself(item):
                yield from _read(item, reading)
            elif is_live_address(item):
                message = (
                    f"{live.shown_name(item)} is live, and never ends. Give it alone, to be answered frame by frame, "
                    "or record a clip and give that."
                )
                raise BrickworkError("source_is_live", message)
            elif isinstance(item, str | os.PathLike):
                yield from _read_path(user_path(item), reading)
            elif isinstance(item, tuple | list) and len(item) == 2:
                yield in_memory(f"#{index}", item[0], texts.label_of(item[1]) if reading.labelled else None, spool)
            elif reading.labelled:
                raise BrickworkError(
                    "no_labels_given", "These images have no labels. Pass label=…, or give (image, label) pairs."
                )
            else:
                yield in_memory(f"#{index}", item, None, spool)


def _read_table(table: tables.Table, reading: Reading) -> list[Example]:
    examples = tables.read_table(table, reading := dataclasses.replace(reading, understood=[]))
    if reading.labelled:
        _say_understood("the table", examples, reading)
    return examples


def _say_understood(where: object, examples: list[Example], reading: Reading) -> None:
    sound = [example for example in examples if not isinstance(example.content, UnreadableImage)]
    summary = labels.counted(len(sound), "example")
    if reading.labelled:
        summary += f" of {labels.counted(len({example.label for example in sound}), 'label')}"
    log.info(f"Read {where}: {'; '.join([summary, *reading.understood[:8]])}.")


def _read_path(path: Path, reading: Reading) -> list[Example]:
    if not (archive := archives.containing(path)) and not os.path.exists(path):
        return _read_absent(path, reading)
    reading = dataclasses.replace(reading, understood=[])
    reading.made.pop(Spool, None)  # The limit on unpacked bytes is each source's own.
    if splits.matching(filter(None, map(names.split_kind, path.parts)), reading.options.split):
        reading.ask("split")  # The path has chosen it already.
    place: Place = path
    if archive:
        place = archives.read_archive(archive, reading) / path.relative_to(archive).as_posix()
        if not places.is_file(place) and not places.is_folder(place):
            raise BrickworkError(
                "source_missing",
                f"{archive} has no folder or file {str(path.relative_to(archive))!r}. Check the path.",
                source=path,
            )
    if places.is_folder(place):
        if not (tree := trees.read_tree(place)).has_images and any(path.glob(f"*{BRICK_SUFFIX}")):
            problem = "is a model, and holds no images. Give the model first, and then the images."
            raise bad_source("source_is_a_model", path, problem)
        examples = layouts.read_layout(tree, reading, packed=path == archive)
        _note_companions(tree, examples, reading)
    else:
        examples = _read_file(place, reading)
    if not examples:
        raise bad_source("no_images", path, "holds no images. Give a source with at least one.")
    if reading.labelled or reading.understood:
        _say_understood(path, examples, reading)
    return examples


def _note_companions(tree: trees.Tree, examples: list[Example], reading: Reading) -> None:
    count = sum(1 for _ in tree.walk()) - len(tree.pictures())
    if count and not any(example.box for example in examples):
        reading.note(f"{labels.counted(count, 'companion file')} that belong to pictures of the same name")


def _read_file(file: Place, reading: Reading) -> list[Example]:
    try:
        examples = read_document(file, reading) if places.is_file(file) else None
    except Unrecognised as error:
        if reading.labelled:
            raise bad_source("unsupported_format", file, f"is {error}") from error
        return [Example(str(file), None, UnreadableImage(error.code, f"it is {error}"))]  # A stray stops nothing.
    if examples is not None:
        return examples
    if not reading.labelled:
        return [places.example(file)]
    shows_pictures = names.is_image(file.name) or names.is_video(file.name)
    if not shows_pictures and (cause := causes.what_it_is(places.start_of(file), file.name)):
        raise bad_source("unsupported_format", file, f"is {cause}")
    unknown = "has no labels" if shows_pictures else "is in no format that we read labels from"
    problem = (
        f"{unknown}. Give a folder of label folders, an archive, a table, annotations, or an IDX or NPZ "
        f"file. To give single images a label, add {option('label', 'NAME')}."
    )
    raise bad_source("no_labels_given", file, problem)


def _read_absent(path: Path, reading: Reading) -> list[Example]:
    """The name of a frame, a box or a point, a pattern that no shell expanded, or a slip."""
    origin = Origin.parse(str(path))
    if origin.file != str(path) and os.path.isfile(origin.file) and not reading.labelled:
        picture = clips.frame_at(places.example(Path(origin.file)), origin.time)
        pair = picture, Drawn(None, origin.box, is_upright=True)
        return annotations.examples_of(origin.file, [pair], reading, declared=None)
    point = re.fullmatch(r"(.+)#(\d{1,9}),(\d{1,9})", str(path))
    if point and os.path.isfile(point[1]) and not reading.labelled:
        dot = Drawn(None, at_point(int(point[2]), int(point[3])), is_upright=True, is_dot=True)
        return annotations.examples_of(point[1], [(places.example(Path(point[1])), dot)], reading, declared=None)
    if "*" in str(path) or "?" in str(path):
        if matches := glob.glob(str(path).replace("[", "[[]"), recursive=True):
            matches.sort(key=labels.natural_key)
            files = [
                Path(match) for match in matches if os.path.exists(match) and not names.is_clutter(Path(match).name)
            ]
            return [example for file in files for example in _read_path(file, reading)]
        if "*" in str(path):
            raise BrickworkError(
                "source_missing",
                f"No file matches the * in {path}. Check the pattern, or give the folder.",
                source=path,
            )
    if os.path.isfile(path.parent / f".{path.name}.icloud"):
        return [Example(str(path), None, NotDownloaded("not_downloaded", trees.NOT_DOWNLOADED))]
    if reading.must_exist:
        raise bad_source("source_missing", path, "does not exist. Check the path.")
    return [Example(str(path), None, path)]
