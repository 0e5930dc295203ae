"""The words that a lesson teaches: labels' own names, and descriptions."""

import re
from collections.abc import Sequence
from pathlib import Path

from brickwork.base import bad_option, labels, option, user_path, warn
from brickwork.encoders import table
from brickwork.encoders.encoder import Encoder
from brickwork.learning.teaching.request import Request
from brickwork.sources import Example, names


def examples(request: Request, of_source: Sequence[Example], known: Sequence[str]) -> list[Example]:
    """With no source and no label, names are those of the `known` labels, and each description is its own label."""
    if request.label is not None:
        named = [request.prefix + labels.normalise(request.label)]
    elif request.source is not None:
        offered = [example.label for example in of_source if example.label not in (None, labels.BACKGROUND)]
        named = list(dict.fromkeys([*map(str, offered), *_without_photos(request)]))
    else:
        named = [request.prefix + label for label in _only(request) or ()] or list(known)

    descriptions = list(dict.fromkeys(map(labels.normalise, request.words)))
    if descriptions and request.source is None and request.label is None and request.only is None:
        return [Example.of_words(words, request.prefix + words) for words in descriptions]
    if len(named) != 1 and (descriptions or not named):
        raise bad_option("words", f"Words belong to one label. Add {option('label', 'NAME')}.")
    found = [Example.of_words(words, named[0]) for words in descriptions]
    if request.by_name:
        found += [Example.of_words(spoken(label.removeprefix(request.prefix)), label) for label in named]
    return found


def label_folders_are_empty(request: Request) -> bool:
    folder = _folder(request)
    return folder is not None and bool(_without_photos(request)) and not any(map(_holds_files, folder.iterdir()))


def as_read_by(encoder: Encoder, examples: list[Example]) -> list[Example]:
    """Beside photos of the same label, words are only a help. So an encoder that knows none leaves them out."""
    with_photos = {example.label for example in examples if not example.words}
    described = {example.label for example in examples if example.words}
    if table.text_half_of(encoder.identity) or not described:
        return examples
    if described - with_photos:
        from brickwork.encoders.words import text_half

        text_half(encoder)
    name = encoder.identity.name
    message = (
        f"The encoder {name} does not know words, so only the photos are learned. To use words, start a new model "
        f"with {option('encoder', 'best')}."
    )
    warn("words_left_out", message, encoder=name)
    return [example for example in examples if not example.words]


def spoken(label: str) -> str:
    """`GrannySmith` and `granny_smith` are read as two words."""
    return re.sub(r"[-_\s]+|(?<=[a-z])(?=[A-Z])", " ", label).strip() or label


def _without_photos(request: Request) -> list[str]:
    """The labels whose folders are empty so far."""
    folder = _folder(request)
    if folder is None or not request.by_name or (folder / names.MARK).exists():  # Those of `sort` were emptied.
        return []
    empty = [
        each.name for each in sorted(folder.iterdir()) if not names.is_clutter(each.name) and not _holds_files(each)
    ]
    wanted = _only(request)
    return [request.prefix + label for label in map(labels.normalise, empty) if wanted is None or label in wanted]


def _only(request: Request) -> list[str] | None:
    if request.only is None:
        return None
    return list(map(labels.normalise, [request.only] if isinstance(request.only, str) else request.only))


def _folder(request: Request) -> Path | None:
    source = request.source
    only = source[0] if isinstance(source, list) and len(source) == 1 else source
    return user_path(only) if isinstance(only, str | Path) and user_path(only).is_dir() else None


def _holds_files(path: Path) -> bool:
    return not names.is_clutter(path.name) and (not path.is_dir() or any(map(_holds_files, path.iterdir())))
