"""`find`."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from brickwork.base import Skipped
from brickwork.base.regions import zones_of
from brickwork.cli import console, options
from brickwork.cli.commands.asking import is_endless, noting_failures
from brickwork.cli.groups import Opening, Rows, Streaming

if TYPE_CHECKING:
    from brickwork import Found

_PLACE = ["file", "time", "taken", "burst"]


def find(
    opening: Opening,
    sources: options.Images,
    streaming: Streaming,
    shown: Rows,
    min_score: Annotated[
        float | None, Option(metavar="X", help="The score from which an object counts. The default is the model's.")
    ] = None,
    counts: Annotated[
        bool, Option("--counts", help="Give a row for each picture, and a column for each label.")
    ] = False,
    draw: Annotated[str | None, Option(metavar="DIR", help="Write each picture with its boxes.")] = None,
    coco: Annotated[str | None, Option(metavar="FILE", help="Write the boxes as COCO JSON, to be corrected.")] = None,
    zone: options.Zones = None,
) -> None:
    """Find and count the objects in each picture.

    \b
    Examples:
      brickwork find till photo.jpg
      brickwork find till todays-photos --counts --csv > counts.csv
      brickwork find till todays-photos --draw drawn --coco found.json
    """
    zones = zones_of(zone)
    with console.progress_bar("Finding") as progress:
        opened = opening.open()
        stream = opened.find_each(
            sources, min_score=min_score, draw=draw, coco=coco, zones=zones, progress=progress, **vars(streaming)
        )
        rows, endless = noting_failures(stream, shown.strict), is_endless(sources, streaming)
        if shown.as_json:
            for row in rows:
                console.show_json(asdict(row))
        elif counts:
            _show_counts(rows, opened.labels, list(zones), shown.as_csv, endless)
        elif shown.as_csv:
            columns = ["source", "label", "score", "unknown", "left", "top", "right", "bottom", "error", *_PLACE]
            columns += ["zones"] if zones else []
            console.show_rows(
                [*columns, "predicted"], (line for row in rows for line in _object_lines(row, columns)), endless
            )
        else:
            lines = (line for row in rows for line in _table_lines(row))
            console.show_table(["Picture", "Label", ">Score", "Box", "Zones" if zones else ""], lines, endless)


def _show_counts(
    rows: "Iterable[Found | Skipped]", labels: Sequence[str], zones: Sequence[str], as_csv: bool, endless: bool
) -> None:
    in_zones = list(itertools.product(zones, labels))
    counted = [*labels, *(f"{label} in {zone}" for zone, label in in_zones)]

    def line(row: "Found | Skipped") -> Sequence[object]:
        if isinstance(row, Skipped):
            return [row.source, *[""] * len(counted), ""] + ([row.error] if as_csv else [])
        cells = [row.source, *(row.counts.get(label, 0) for label in labels)]
        cells += [row.zone_counts[zone].get(label, 0) for zone, label in in_zones]
        cells.append(sum(each.unknown for each in row.objects))
        return cells + (["", *(getattr(row, key) for key in _PLACE)] if as_csv else [])

    if as_csv:
        first, *rest = (f"({name})" if name in labels else name for name in ("source", "unknown", "error", *_PLACE))
        console.show_rows([first, *counted, *rest], map(line, rows), endless)
    else:
        console.show_table(["Picture", *(f">{name}" for name in counted), ">(unknown)"], map(line, rows), endless)


def _object_lines(row: "Found | Skipped", columns: Sequence[str]) -> Iterable[list[Any]]:
    """A picture with no object keeps one line."""
    about = asdict(row)
    for each in about.get("objects") or [{}]:
        cells = about | each | dict(zip(("left", "top", "right", "bottom"), each.get("box", ()), strict=False))
        cells["zones"] = "; ".join(each.get("zones", ()))
        yield [*map(cells.get, columns), each.get("label")]


def _table_lines(row: "Found | Skipped") -> list[list[str]]:
    if isinstance(row, Skipped):
        return [[row.source, "(unreadable)", "", "", ""]]
    lines = []
    for each in row.objects:
        label, box = "(unknown)" if each.unknown else each.label, " ".join(map(str, each.box))
        lines.append([row.source, label, f"{each.score:.2f}", box, ", ".join(each.zones)])
    return lines or [[row.source, "(nothing)", "", "", ""]]
