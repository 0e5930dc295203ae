"""The commands that give a row for each image."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from typer import Exit, Option

from brickwork import Model
from brickwork.base import BrickworkError, SkipLog, Skipped, command
from brickwork.base.labels import counted, percent
from brickwork.base.paths import is_live_address
from brickwork.base.reasons import in_words
from brickwork.cli import console, options
from brickwork.cli.groups import Opening, Rows, Streaming, Waiver

if TYPE_CHECKING:
    from brickwork import Inspection, Prediction, Sorted

Answer: TypeAlias = "Prediction | Skipped"
Row = TypeVar("Row")
_NOT_ALL_GOOD = 3
ORIGIN_COLUMNS = ["file", "time", "taken", "burst", "empty", "detector_confidence", "detector_category"]


def predict(
    opening: Opening,
    sources: options.Images,
    streaming: Streaming,
    shown: Rows,
    top: Annotated[int, Option(metavar="K", help="How many of the nearest labels to give.")] = 3,
    no_mortar: options.NoMortar = False,
    tolerance: options.Tolerance = None,
    explain: Annotated[bool, Option("--explain", help="Add the nearest taught examples of each label.")] = False,
) -> None:
    """Name the nearest label of each image, or flag it as unknown.

    \b
    Examples:
      brickwork predict shop photo.jpg
      brickwork predict shop inbox --top 5 --json
      brickwork predict shop inbox --csv > answers.csv
      brickwork predict shop clip.mp4 --every 0.5
      brickwork predict shop inbox --watch
    """
    endless = is_endless(sources, streaming)
    with console.progress_bar("Predicting") as progress:
        opened = opening.open()
        stream = opened.predict_each(
            sources,
            top=top,
            mortar=not no_mortar,
            tolerance=tolerance,
            explain=explain,
            progress=progress,
            **vars(streaming),
        )
        answers: Iterable[Answer] = noting_failures(stream, shown.strict)
        if shown.as_json:
            for answer in answers:
                console.show_json(asdict(answer))
        elif shown.as_csv:
            _show_csv(answers, min(top, len(opened.labels)), explain, endless)
        else:
            header = ["Image", "Label", ">Probability", ">Distance", "Unknown", "Next nearest"]
            answers = list(answers) if explain and not endless else answers
            alone = len(opened.labels) == 1
            console.show_table(header, (_table_row(answer, alone) for answer in answers), endless)
            if explain:
                console.show()
                console.show_table(["Image", "Label", "Nearest example", ">Apart (0 to 2)"], _neighbour_rows(answers))


def sort(
    sources: options.Images,
    shown: Rows,
    waiver: Waiver,
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="Without one, every image is grouped.")
    ] = None,
    into: Annotated[str | None, Option(metavar="DIR", help="Copy them to a folder for each label and group.")] = None,
    groups: Annotated[int | None, Option(metavar="N", help="How many groups. The default is to choose.")] = None,
    suggest: Annotated[
        int, Option(metavar="N", help="Pick the N images most worth labelling.", show_default=False)
    ] = 0,
    tolerance: options.Tolerance = None,
    words: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Sort by these words. Give it once for each.")
    ] = None,
    every: options.Every = None,
    encoder: options.Encoder = None,
    fit: options.Fit = None,
    device: options.Device = None,
    cluster: options.Cluster = None,
) -> None:
    """Sort a pile into sure, unsure and unknown, and group the unknown.

    \b
    Examples:
      brickwork sort inbox --model shop --into sorted
      brickwork sort inbox --groups 12 --csv
      brickwork sort inbox --suggest 20 --into sorted
      brickwork sort camera --words "red fox" --words badger --into sorted
    """
    import brickwork

    if model and words:
        raise BrickworkError(
            "options_clash",
            "A model has labels of its own. Give --model or --words, not both.",
            options=["model", "words"],
        )
    with console.progress_bar("Sorting") as progress:
        how: dict[str, Any] = {
            "into": into,
            "groups": groups,
            "suggest": suggest,
            "tolerance": tolerance,
            "every": every,
            "anyway": waiver.given,
            "strict": shown.strict,
            "client": cluster,
            "progress": progress,
        }
        if model:
            found = Model(model, encoder=encoder, fit=fit, device=device).sort(sources, **how)
        else:
            found = brickwork.sort(sources, words=words or (), encoder=encoder, fit=fit, device=device, **how)
    ranked = sorted((row for row in found if not isinstance(row, Skipped)), key=lambda row: row.sureness)
    if shown.as_json:
        for row in found:
            console.show_json(asdict(row))
    elif shown.as_csv:
        columns = [
            "source",
            "status",
            "label",
            "group",
            "probability",
            "remoteness",
            "copy",
            "error",
            "predicted",
            *ORIGIN_COLUMNS,
            "suggested",
        ]
        answered = [asdict(row) | {"predicted": row.label} for row in ranked]
        console.show_csv(columns, [*answered, *(asdict(row) for row in found if isinstance(row, Skipped))])
    else:
        _show_sorted(ranked, alone=len(Model(model).labels if model else words or ()) == 1)
    if into and suggest:
        console.say(f"Move each image in {Path(into, 'label-these')} to a folder for its label, beside that one.")
    if into:
        learn = command("learn", model or "MODEL", into)
        console.say(f"The copies are in {into}. Move wrong ones, rename any groups worth keeping, and then: {learn}")


def inspect(
    opening: Opening,
    sources: options.Images,
    streaming: Streaming,
    shown: Rows,
    maps: Annotated[str | None, Option(metavar="DIR", help="Write each picture with its heat map.")] = None,
) -> None:
    """Say which part each picture shows, whether it is flawed, and where.

    It exits with 3 unless every picture is good.

    \b
    Examples:
      brickwork inspect line todays-pictures --maps maps
      brickwork inspect line picture.png --json
    """
    with console.progress_bar("Inspecting") as progress:
        opened = opening.open()
        stream = opened.inspect_each(sources, maps=maps, progress=progress, **vars(streaming))
        verdicts: set[str] = set()
        found = _noting_verdicts(noting_failures(stream, shown.strict), verdicts)
        rows = (asdict(row if isinstance(row, Skipped) else replace(row, heat=[])) for row in found)
        if shown.as_json:
            for row in rows:
                console.show_json({key: value for key, value in row.items() if key != "heat"})
        elif shown.as_csv:
            columns = [
                "source",
                "label",
                "score",
                "flawed",
                "unknown",
                "regions",
                "map",
                "error",
                "verdict",
                "flaw",
                *ORIGIN_COLUMNS,
                "reasons",
            ]
            cells = (row | {"regions": _boxes(row), "reasons": " ".join(row.get("reasons", ()))} for row in rows)
            console.show_csv(columns, cells, is_endless(sources, streaming))
        else:
            console.show_table(
                ["Picture", "Part", ">Score", "Verdict", "Regions (left top right bottom)"],
                map(_inspection_row, rows),
                is_endless(sources, streaming),
            )
    if verdicts == {"empty"}:
        console.say("No part was seen, so none has passed.")
    if verdicts - {"empty"} != {"good"}:
        raise Exit(_NOT_ALL_GOOD)


def _noting_verdicts(rows: "Iterable[Inspection | Skipped]", verdicts: set[str]) -> "Iterator[Inspection | Skipped]":
    for row in rows:
        verdicts.add("unreadable" if isinstance(row, Skipped) else row.verdict)
        yield row


def is_endless(sources: Any, streaming: Streaming) -> bool:
    """Whether each row must be shown as it comes."""
    return streaming.watch or any(map(is_live_address, getattr(sources, "source", sources)))


def noting_failures(
    answers: Iterable[Row | Skipped], strict: bool, was_read: Callable[[], bool] = lambda: False
) -> Iterator[Row | Skipped]:
    """`was_read` tells of a source that gave no row."""
    skips = SkipLog(strict, keeps_all=False)
    anything_read = False
    for answer in answers:
        yield answer
        if isinstance(answer, Skipped):
            skips.skip(answer)
        else:
            anything_read = True
    skips.finish(anything_read or was_read())


def _table_row(answer: Answer, alone: bool) -> list[str]:
    """A probability only compares labels, so it says nothing of a lone label or an unknown image."""
    if isinstance(answer, Skipped):
        return [answer.source, "", "", "", "", "(unreadable)"]
    if answer.distance is None:
        return [answer.source, answer.label or "(empty)", "", "", "", ""]
    others = [near.label if answer.unknown else f"{near.label} {percent(near.probability)}" for near in answer.top[1:]]
    return [
        answer.source,
        answer.label or "",
        percent(None if alone or answer.unknown else answer.probability),
        f"{answer.distance:.4g}",
        "unknown" if answer.unknown else "no",
        ", ".join(others),
    ]


def _show_sorted(ranked: "list[Sorted]", alone: bool) -> None:
    cells = (
        [
            r.source,
            f"{r.status} (label this)" if r.suggested else r.status,
            f"(group {r.group})" if r.group else r.label or "",
            percent(None if alone else r.probability),
        ]
        for r in ranked
    )
    console.show_table(["Image", "Status", "Label", ">Probability"], cells)
    counts = Counter(row.status for row in ranked)
    groups = counted(len({row.group for row in ranked} - {None}), "group")
    console.show(
        f"{counts['sure']:,} sure, {counts['unsure']:,} unsure, and {counts['unknown']:,} unknown in {groups}."
    )


def _inspection_row(row: dict[str, Any]) -> list[str]:
    if "error" in row:
        return [row["source"], "", "", "(unreadable)", ""]
    if row["verdict"] == "unknown":
        return [row["source"], "-", f"{row['score']:.2f}", "unknown (no known part)", ""]
    why = in_words(row["reasons"], row["flaw"])
    verdict = f"{row['verdict']} ({why})" if why else row["verdict"]
    return [row["source"], row["label"], f"{row['score']:.2f}", verdict, _boxes(row)]


def _boxes(row: dict[str, Any]) -> str:
    return "; ".join(" ".join(map(str, region["box"])) for region in row.get("regions", ()))


def _neighbour_rows(answers: Iterable[Answer]) -> Iterator[list[str]]:
    for answer in map(asdict, answers):
        for candidate in answer.get("top", ()):
            for example in candidate["examples"]:
                yield [
                    answer["source"],
                    candidate["label"],
                    example["name"] or example["id"],
                    f"{example['distance']:.3f}",
                ]


def _show_csv(answers: Iterable[Answer], top: int, explain: bool, endless: bool) -> None:
    keys = ["label", "distance", "probability", *(["examples"] if explain else [])]
    others = [f"{key}_{rank}" for rank in range(2, top + 1) for key in keys]
    columns = ["source", *keys[:3], "unknown", "remoteness", "error", *keys[3:], *others, "predicted", *ORIGIN_COLUMNS]
    console.show_csv(columns, map(_csv_row, answers), endless)


def _csv_row(answer: Answer) -> dict[str, object]:
    row = asdict(answer)
    row["predicted"] = row.get("label")  # So that `learn` can tell which labels a person has changed.
    for rank, candidate in enumerate(row.get("top", ()), 1):
        candidate["examples"] = "; ".join(near["name"] or near["id"] for near in candidate.get("examples", ()))
        row |= {f"{key}_{rank}" if rank > 1 else key: value for key, value in candidate.items()}
    return row
