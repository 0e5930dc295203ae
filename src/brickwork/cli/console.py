"""What the terminal shows. Results go to standard output, and everything else to standard error."""

import contextlib
import csv
import io
import itertools
import json
import logging
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from brickwork.base import log
from brickwork.base.advice import on_command_line
from brickwork.base.labels import printable

_CORNERS = "left", "top", "right", "bottom"
_ROWS_SEEN_FIRST = 32  # To tell whether there are boxes. A box's name holds its place in any case.


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextlib.contextmanager
def attached() -> Iterator[None]:
    """Shows the library's notes and warnings for as long as a command runs."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    handler = _Notes()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with on_command_line():
            yield
    finally:
        log.removeHandler(handler)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    print(printable(line))


def show_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], endless: bool = False) -> None:
    """A heading that starts with `>` is set right. Nothing is cut, and only a narrow terminal wraps cells."""
    from rich.cells import cell_len

    if endless:
        for row in itertools.chain([[name.removeprefix(">") for name in header]], rows):
            print("  ".join(printable(str(cell)) for cell in row).rstrip(), flush=True)
        return
    lines = [
        [printable(name.removeprefix(">")) for name in header],
        *([printable(str(cell)) for cell in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty() and sum(widths) + 2 * (len(widths) - 1) > shutil.get_terminal_size().columns:
        _show_wrapped(header, lines[1:])
        return
    for line in lines:
        cells = []
        for name, cell, width in zip(header, line, widths, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if name.startswith(">") else cell + padding)
        print("  ".join(cells).rstrip())


def _show_wrapped(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style=None)
    for name in header:
        figures = name.startswith(">")
        table.add_column(
            Text(printable(name.removeprefix(">"))),
            justify="right" if figures else "left",
            no_wrap=figures,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def show_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], endless: bool = False) -> None:
    """Rows that have a `box` also get a column for each of its corners."""
    rows = iter(rows)
    first = [*itertools.islice(rows, 0 if endless else _ROWS_SEEN_FIRST)]
    corners = _CORNERS if any(row.get("box") or row.get("empty") for row in first) else ()

    def cells(row: Mapping[str, Any]) -> list[object]:
        with_corners = {**row, **dict(zip(corners, row.get("box") or (), strict=False))}
        return [with_corners.get(name) for name in (*columns, *corners)]

    show_rows([*columns, *corners], map(cells, itertools.chain(first, rows)), endless)


def show_rows(header: Sequence[str], rows: Iterable[Sequence[object]], endless: bool = False) -> None:
    """As CSV."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():  # Windows would use its local code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in itertools.chain([header], rows):
        writer.writerow([*map(_cell, row), *[""] * (len(header) - len(row))])
        if endless:
            sys.stdout.flush()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return _spreadsheet_text(value) if isinstance(value, str) else value


def _spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9]+", text)
    return printable(f"'{text}" if is_formula else text)


@contextlib.contextmanager
def progress_bar(description: str, unit: str = "images") -> Iterator[Callable[[int, int], None]]:
    """A bar with a rate, on a terminal only."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn(description),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task(description, total=None, rate="")

    def update(done: int, total: int) -> None:
        bar.start()  # Not before now, since a download may have a bar of its own.
        speed = bar.tasks[task].speed
        bar.update(task, completed=done, total=total, rate=f"{speed:,.1f} {unit}/s" if speed else "")

    try:
        yield update
    finally:
        bar.stop()
