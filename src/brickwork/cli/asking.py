"""The commands that classify images."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Argument, Option

from brickwork.base.errors import Skipped
from brickwork.base.labels import counted, percent
from brickwork.cli import console, options
from brickwork.model import Model

if TYPE_CHECKING:
    from brickwork.answering.evaluation import Evaluation
    from brickwork.bricks.assembly import Prediction

Answer: TypeAlias = "Prediction | Skipped"
_MOST_ROWS = 20


def predict(
    model: options.ModelFolder,
    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Images, folders of them, or any labelled source.")],
    top: Annotated[int, Option(metavar="K", help="How many of the nearest labels to give.")] = 3,
    no_mortar: options.NoMortar = False,
    tolerance: options.Tolerance = 1.0,
    as_json: Annotated[bool, Option("--json", help="Print one line of JSON for each image.")] = False,
    as_csv: options.Csv = False,
    explain: Annotated[bool, Option("--explain", help="Add the nearest taught examples of each label.")] = False,
    strict: options.Strict = False,
    encoder: options.Encoder = None,
    device: options.Device = None,
) -> None:
    """Name the nearest label of each image, or flag it as unknown.

    \b
    Examples:
      brickwork predict shop photo.jpg
      brickwork predict shop inbox --top 5 --json
      brickwork predict shop inbox --csv > answers.csv
    """
    options.one_format(as_json, as_csv)
    with console.progress_bar("Predicting") as progress:
        predictor = Model(model, encoder=encoder, device=device).predictor()
        stream = predictor.predict_each(
            sources, top=top, mortar=not no_mortar, tolerance=tolerance, explain=explain, progress=progress
        )
        answers: Iterable[Answer] = _noting_failures(stream, strict)
        if as_json:
            for answer in answers:
                console.show_json(asdict(answer))
        elif as_csv:
            _show_csv(answers, min(top, len(predictor.labels)), explain)
        else:
            header = ["Image", "Label", ">Probability", ">Distance", "Unknown", "Next nearest"]
            console.show_table(header, map(_table_row, answers := list(answers) if explain else answers))
            if explain:
                console.show()
                console.show_table(["Image", "Label", "Nearest example", ">Distance"], _neighbour_rows(answers))


def evaluate(
    model: options.ModelFolder,
    sources: options.LabelledSources,
    only: options.Only = None,
    prefix: options.Prefix = "",
    no_mortar: options.NoMortar = False,
    tolerance: options.Tolerance = 1.0,
    as_json: options.Json = False,
    report: Annotated[str | None, Option(metavar="FILE", help="Also write one HTML page.")] = None,
    strict: options.Strict = False,
    encoder: options.Encoder = None,
    device: options.Device = None,
) -> None:
    """Score a model on labelled images, and show where it goes wrong.

    \b
    Examples:
      brickwork evaluate shop test-photos
      brickwork evaluate shop test.csv --report report.html
    """
    with console.progress_bar("Evaluating") as progress:
        result = Model(model, encoder=encoder, device=device).evaluate(
            sources,
            only=only,
            prefix=prefix,
            mortar=not no_mortar,
            tolerance=tolerance,
            strict=strict,
            report=report,
            progress=progress,
        )
    if as_json:
        console.show_json(asdict(result))
    else:
        _show_evaluation(result)
    if report:
        console.say(f"Wrote {report}.")


def check(
    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Any labelled source, or a model with albums.")],
    only: options.Only = None,
    top: Annotated[int, Option(metavar="K", min=1, help="How many suspects the table shows.")] = 100,
    as_json: options.Json = False,
    strict: options.Strict = False,
    encoder: options.Encoder = None,
    fit: options.Fit = None,
    device: options.Device = None,
) -> None:
    """Estimate accuracy with no test set, and find mislabelled images.

    \b
    Examples:
      brickwork check photos
      brickwork check photos.csv --json
      brickwork check shop
    """
    from brickwork.answering import checking

    with console.progress_bar("Checking") as progress:
        result = checking.check(
            sources, only=only, encoder=encoder, fit=fit, device=device, strict=strict, progress=progress
        )
    if as_json:
        console.show_json(asdict(result))
        return
    if shown := result.suspects[:top]:
        console.show_table(
            ["Image", "Labelled", "Looks like", ">Times nearer"],
            ([each.source, each.label, each.looks_like, f"{each.ratio:,.2f}"] for each in shown),
        )
        console.show()
    if commands := [each.command for each in shown if each.command]:
        for line in ("If it is right, these would move each:", *commands, ""):
            console.show(line)
    console.show(
        f"Expect an accuracy of about {percent(result.accuracy)}, by cross-validation on "
        f"{counted(result.count, 'image')}. {counted(len(result.suspects), 'image')} may be mislabelled."
    )


def _noting_failures(answers: Iterable[Answer], strict: bool) -> Iterator[Answer]:
    from brickwork.base.notices import Notices

    notices, anything_read = Notices(strict), False
    for answer in answers:
        yield answer
        if isinstance(answer, Skipped):
            notices.skip(answer)
        else:
            anything_read = True
    notices.finish(anything_read)


def _table_row(answer: Answer) -> list[str]:
    if isinstance(answer, Skipped):
        return [answer.source, "", "", "", "", "(unreadable)"]
    return [
        answer.source,
        answer.label,
        percent(answer.probability),
        f"{answer.distance:.4g}",
        "unknown" if answer.unknown else "no",
        ", ".join(f"{other.label} {percent(other.probability)}" for other in answer.top[1:]),
    ]


def _neighbour_rows(answers: Iterable[Answer]) -> Iterator[list[str]]:
    for answer in map(asdict, answers):
        for candidate in answer.get("top", ()):
            for each in candidate["examples"]:
                yield [answer["source"], candidate["label"], each["name"] or each["id"], f"{each['distance']:.3f}"]


def _show_csv(answers: Iterable[Answer], top: int, explain: bool) -> None:
    keys = ["label", "distance", "probability", *(["examples"] if explain else [])]
    others = [f"{key}_{rank}" for rank in range(2, top + 1) for key in keys]
    columns = ["source", *keys[:3], "unknown", "remoteness", "error", *keys[3:], *others]
    console.show_csv(columns, map(_csv_row, answers))


def _csv_row(answer: Answer) -> dict[str, object]:
    row = asdict(answer)
    for rank, candidate in enumerate(row.get("top", ()), 1):
        candidate["examples"] = "; ".join(each["name"] or each["id"] for each in candidate.get("examples", ()))
        row |= {f"{key}_{rank}" if rank > 1 else key: value for key, value in candidate.items()}
    return row


def _show_evaluation(result: "Evaluation") -> None:
    if tested := [score for score in result.labels if score.count]:
        if len(tested) > _MOST_ROWS:
            console.show(f"The {_MOST_ROWS} weakest of {len(tested):,} labels (--json and --report have all):")
            tested = sorted(tested, key=lambda score: score.recall or 0)[:_MOST_ROWS]
        console.show_table(
            ["Label", ">Images", ">Precision", ">Recall"],
            ([s.label, f"{s.count:,}", percent(s.precision), percent(s.recall)] for s in tested),
        )
        console.show()
    if result.confusions:
        rows = ([pair.label, pair.predicted, f"{pair.count:,}"] for pair in result.confusions[:5])
        console.show_table(["Most confused", "Taken for", ">Times"], rows)
        console.show()
    if result.count:
        console.show(
            f"Accuracy {percent(result.accuracy, 2)} on {counted(result.count, 'image')}; "
            f"top-5 {percent(result.top5_accuracy, 2)}; calibration error {result.calibration_error:.3f}; "
            f"{percent(result.unknown_rate)} flagged unknown."
        )
    if result.no_brick_count:
        console.show(
            f"Of {counted(result.no_brick_count, 'image')} whose label has no brick, "
            f"{percent(result.no_brick_unknown_rate)} were flagged unknown."
        )
    console.show(f"The model is version {result.version}.")
