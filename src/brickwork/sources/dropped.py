"""Files that a person dropped on a page: the labels that their paths give, and the frames of a clip."""

from collections.abc import Iterator

import numpy as np

from brickwork.base import BrickworkError, NamedBytes, bad_option, listening
from brickwork.sources.example import Example
from brickwork.sources.files import texts, trees
from brickwork.sources.files.places import Member
from brickwork.sources.folders import layouts
from brickwork.sources.moving import clips, key_frames
from brickwork.sources.reading import reading_for
from brickwork.sources.source import Source


def label_paths(paths: list[str], level: int | None = None) -> list[str | None]:
    """The label that `learn` would give to an image at each of `paths`, which are relative and use `/`.

    A lone top folder is the source, and if it holds no label folders, its name is the label. Where folders have two
    readings, `level` says which of them, counted from 1, are the labels.
    """
    root = Member("The folder")
    members = [root.add(path, b"") for path in paths]
    tree = trees.read_tree(root)
    is_lone = len(tree.folders) == 1 and not tree.files
    source = next(iter(tree.folders.values())) if is_lone else tree
    if is_lone and 2 * len(source.own_pictures()) >= len(source.images()):
        return [texts.label_of(source.name)] * len(paths)
    try:
        with listening(hold_back=True):
            examples = layouts.read_layout(source, reading_for(Source(None, label_column=level), labelled=True))
    except BrickworkError as error:
        if error.code != "no_labels_given":
            raise
        return [texts.label_of(source.name) if is_lone else None] * len(paths)
    found = {example.name: example.label for example in examples}
    return [found.get(str(member)) for member in members]


def clip_frames(clip: NamedBytes, every: float | None = None) -> Iterator[tuple[float, np.ndarray | bytes]]:
    """The time and the picture of some frames of a video or an animation. A still image gives none.

    Args:
        clip: The file. Its name says whether it is a clip. One that cannot be read raises.
        every: The seconds between frames. The default is the sharp, differing frames that `learn` would pick.
    """
    if every is not None and not every > 0:
        raise bad_option("every", f"every is {every}. Give a number of seconds above 0.")
    whole = Example(clip.name, None, clip.read)
    if not clips.is_clip(whole):
        return
    for frame in key_frames.in_place_of_clips([whole]) if every is None else clips.sampled([whole], every):
        picture = frame.picture()
        assert isinstance(picture, np.ndarray | bytes)
        yield frame.origin.time or 0.0, picture
