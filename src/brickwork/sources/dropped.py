"""Labels for files that a person dropped on a page, of which only the paths are known."""

from brickwork.base.errors import BrickworkError
from brickwork.base.notices import listening
from brickwork.sources import layouts, texts, trees
from brickwork.sources.places import Member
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
