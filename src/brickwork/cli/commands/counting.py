"""`count`."""

from collections import Counter
from dataclasses import asdict
from threading import Event
from typing import Annotated

from typer import Option

from brickwork.base import Skipped
from brickwork.base.regions import numbers_of, zones_of
from brickwork.cli import console, options
from brickwork.cli.commands.asking import is_endless, noting_failures
from brickwork.cli.groups import Opening, Rows, Streaming

_COLUMNS = ["file", "label", "track", "time", "zone", "direction", "missed"]


def count(
    opening: Opening,
    sources: options.Images,
    shown: Rows,
    line: Annotated[str | None, Option(metavar="X1,Y1,X2,Y2", help="Count what crosses this line.")] = None,
    zone: options.Zones = None,
    min_score: Annotated[float | None, Option(metavar="X", help="The score from which a find starts a track.")] = None,
    draw: Annotated[str | None, Option(metavar="DIR", help="Write each clip with its tracks and totals.")] = None,
    watch: options.Watch = False,
) -> None:
    """Count each object once as it passes, in clips or a camera.

    \b
    Examples:
      brickwork count road traffic.mp4 --line 150,215,640,215 --draw drawn
      brickwork count belt shift.mp4 --zone bin=400,0,640,360 --csv
    """
    ends, endless = None if line is None else numbers_of("line", line), is_endless(sources, Streaming(watch=watch))
    has_frames = Event()
    with console.progress_bar("Counting", "s") as bar:

        def progress(done: int, total: int) -> None:
            has_frames.set()
            bar(done, total)

        stream = opening.open().count_each(
            sources, line=ends, zones=zones_of(zone), min_score=min_score, draw=draw, watch=watch, progress=progress
        )
        rows = noting_failures(stream, shown.strict, has_frames.is_set)
        counted = (row for row in rows if not isinstance(row, Skipped))
        if shown.as_json:
            for row in rows:
                console.show_json(asdict(row))
        elif shown.as_csv:
            console.show_csv(_COLUMNS, map(asdict, counted), endless)
        elif endless:
            lines = (
                [row.file, row.time, row.label, row.direction or "", row.zone or "", f"{total}{'+' * bool(row.missed)}"]
                for total, row in enumerate(counted, 1)
            )
            console.show_table(["Clip", ">Time", "Label", "Direction", "Zone", ">Total"], lines, endless)
        else:
            totals = Counter((row.file, row.label, row.direction or "", row.zone or "") for row in counted)
            console.show_table(
                ["Clip", "Label", "Direction", "Zone", ">Count"], ([*key, totals[key]] for key in sorted(totals))
            )
            console.show(f"{totals.total():,} in all.")
