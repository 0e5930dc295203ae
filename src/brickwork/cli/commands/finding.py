"""`find`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from brickwork import Model
from brickwork.base.errors import Skipped
from brickwork.cli import console, options
from brickwork.cli.commands.asking import noting_failures
from brickwork.cli.reading import is_endless, reads_sources

if TYPE_CHECKING:
    from brickwork import Found

_PLACE = ["file", "time", "taken", "burst"]


@reads_sources
def find(
    model: options.ModelFolder,
    sources: options.Images,
    min_score: Annotated[
        float | None, Option(metavar="X", help="The score from which an object counts. The default is the model's.")
    ] = None,
    counts: Annotated[
        bool, Option("--counts", help="Give a row for each picture, and a column for each label.")
    ] = False,
    draw: Annotated[str | None, Option(metavar="DIR", help="Write each picture with its boxes.")] = None,
    coco: Annotated[str | None, Option(metavar="FILE", help="Write the boxes as COCO JSON, to be corrected.")] = None,
    every: options.Every = None,
    watch: options.Watch = False,
    as_json: options.JsonLines = False,
    as_csv: options.Csv = False,
    strict: options.Strict = False,
    encoder: options.Encoder = None,
    device: options.Device = None,
    cluster: options.Cluster = None,
) -> None:
    """Find and count the objects in each picture.

    \b
    Examples:
      brickwork find till photo.jpg
      brickwork find till todays-photos --counts --csv > counts.csv
      brickwork find till todays-photos --draw drawn --coco found.json
    """
    options.one_format(as_json, as_csv)
    with console.progress_bar("Finding") as progress:
        opened = Model(model, encoder=encoder, device=device)
        stream = opened.find_each(
            sources,
            min_score=min_score,
            draw=draw,
            coco=coco,
            every=every,
            watch=watch,
            client=cluster,
            progress=progress,
        )
        rows, endless = noting_failures(stream, strict), is_endless(sources, watch)
        if as_json:
            for row in rows:
                console.show_json(asdict(row))
        elif counts:
            _show_counts(rows, opened.labels, as_csv, endless)
        elif as_csv:
            columns = ["source", "label", "score", "unknown", "left", "top", "right", "bottom", "error", *_PLACE]
            console.show_rows(
                [*columns, "predicted"], (line for row in rows for line in _object_lines(row, columns)), endless
            )
        else:
            lines = (line for row in rows for line in _table_lines(row))
            console.show_table(["Picture", "Label", ">Score", "Box"], lines, endless)


def _show_counts(rows: "Iterable[Found | Skipped]", labels: Sequence[str], as_csv: bool, endless: bool) -> None:
    def line(row: "Found | Skipped") -> Sequence[object]:
        if isinstance(row, Skipped):
            return [row.source, *[""] * len(labels), ""] + ([row.error] if as_csv else [])
        unknown = sum(each.unknown for each in row.objects)
        cells = [row.source, *(row.counts.get(label, 0) for label in labels), unknown]
        return cells + (["", *(getattr(row, key) for key in _PLACE)] if as_csv else [])

    if as_csv:
        first, *rest = (f"({name})" if name in labels else name for name in ("source", "unknown", "error", *_PLACE))
        console.show_rows([first, *labels, *rest], map(line, rows), endless)
    else:
        console.show_table(["Picture", *(f">{label}" for label in labels), ">(unknown)"], map(line, rows), endless)


def _object_lines(row: "Found | Skipped", columns: Sequence[str]) -> Iterable[list[Any]]:
    """A picture with no object keeps one line."""
    about = asdict(row)
    for each in about.get("objects") or [{}]:
        cells = about | each | dict(zip(("left", "top", "right", "bottom"), each.get("box", ()), strict=False))
        yield [*map(cells.get, columns), each.get("label")]


def _table_lines(row: "Found | Skipped") -> list[list[str]]:
    if isinstance(row, Skipped):
        return [[row.source, "(unreadable)", "", ""]]
    return [
        [row.source, "(unknown)" if each.unknown else each.label, f"{each.score:.2f}", " ".join(map(str, each.box))]
        for each in row.objects
    ] or [[row.source, "(nothing)", "", ""]]
