"""The commands that measure a model or a source."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from brickwork.base.labels import counted, percent
from brickwork.cli import console, options
from brickwork.cli.groups import Opening, Waiver
from brickwork.cli.outcomes import show_confused

if TYPE_CHECKING:
    from brickwork import Evaluation, FindEvaluation, FlawEvaluation

_MOST_ROWS = 20


def evaluate(
    opening: Opening,
    sources: options.LabelledSources,
    find: Annotated[bool, Option("--find", help="Score `find` on the whole pictures of a source of boxes.")] = False,
    only: options.Only = None,
    prefix: options.Prefix = "",
    no_mortar: options.NoMortar = False,
    tolerance: options.Tolerance = None,
    as_json: options.Json = False,
    report: Annotated[str | None, Option(metavar="FILE", help="Also write one HTML page.")] = None,
    strict: options.Strict = False,
) -> None:
    """Score a model on labelled images, and show where it goes wrong.

    \b
    Examples:
      brickwork evaluate shop test-photos
      brickwork evaluate shop test.csv --report report.html
    """
    from brickwork import Evaluation, FindEvaluation

    with console.progress_bar("Evaluating") as progress:
        result = opening.open().evaluate(
            sources,
            find=find,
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
    elif isinstance(result, Evaluation):
        _show_evaluation(result)
    elif isinstance(result, FindEvaluation):
        _show_finds(result)
    else:
        _show_flaws(result)
    if report:
        console.say(f"Wrote {report}.")


def calibrate(
    opening: Opening,
    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Labelled images that it has not learned from.")],
    waiver: Waiver,
    keep: Annotated[float, Option(metavar="SHARE", help="The share of known images, or good parts, to pass.")] = 0.95,
    only: options.Only = None,
    prefix: options.Prefix = "",
    as_json: options.Json = False,
    strict: options.Strict = False,
) -> None:
    """Set and store how readily images are called unknown, or parts flawed.

    \b
    Examples:
      brickwork calibrate shop test-photos
      brickwork calibrate line fresh-good-pictures --keep 0.99
    """
    with console.progress_bar("Calibrating") as progress:
        opened = opening.open()
        result = opened.calibrate(
            sources,
            keep,
            only=only,
            prefix=prefix,
            strict=strict,
            anyway=waiver.given,
            progress=progress,
        )
    if as_json:
        console.show_json(asdict(result))
        return
    if result.lines:
        rows = ([part.label, f"{part.count:,}", f"{part.line:.2f}×"] for part in result.lines)
        console.show_table(["Part", ">Pictures", ">Line, to the brick's own"], rows)
    else:
        console.show(f"The tolerance is now {result.tolerance:.3g}.")
    console.show(f"That keeps {percent(result.kept_rate)} of these {counted(result.count, 'image')}.")
    if result.min_score:
        console.show(f"A found object now counts from a score of {result.min_score:g}.")
    if result.no_brick_count:
        others = "with a flaw" if result.lines else "whose label has no brick"
        console.show(f"It catches {percent(result.no_brick_unknown_rate)} of the {result.no_brick_count:,} {others}.")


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
    import brickwork

    with console.progress_bar("Checking") as progress:
        result = brickwork.check(
            sources, only=only, encoder=encoder, fit=fit, device=device, strict=strict, progress=progress
        )
    if as_json:
        console.show_json(asdict(result))
        return
    if shown := result.suspects[:top]:
        console.show_table(
            ["Image", "Labelled", "Looks like", ">Times nearer"],
            ([suspect.source, suspect.label, suspect.looks_like, f"{suspect.ratio:,.2f}"] for suspect in shown),
        )
        console.show()
    if commands := [suspect.command for suspect in shown if suspect.command]:
        for line in ("If it is right, these would move each:", *commands, ""):
            console.show(line)
    console.show(
        f"Expect an accuracy of about {percent(result.accuracy)}, by cross-validation on "
        f"{counted(result.count, 'image')}. {counted(len(result.suspects), 'image')} may be mislabelled."
    )
    show_confused(result.confused)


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


def _show_finds(result: "FindEvaluation") -> None:
    weakest = sorted(result.labels, key=lambda score: score.ap50)[:_MOST_ROWS]
    console.show_table(
        ["Label", ">Objects", ">Precision", ">Recall", ">AP at 0.5"],
        ([s.label, f"{s.count:,}", percent(s.precision), percent(s.recall), percent(s.ap50)] for s in weakest),
    )
    console.show()
    console.show(
        f"AP {percent(result.ap50)} at an overlap of 0.5, and {percent(result.ap)} from 0.5 to 0.95, on "
        f"{counted(result.count, 'picture')}."
    )
    console.show(
        f"From a score of {result.min_score:g}: precision {percent(result.precision)}, recall "
        f"{percent(result.recall)}, and every count right in {percent(result.exact_counts)} of the pictures."
    )
    console.show(f"The count error is {percent(result.count_error)}, with a bias of {percent(result.count_bias)}.")
    console.show(f"The model is version {result.version}.")


def _show_flaws(result: "FlawEvaluation") -> None:
    if result.flaws:
        rows = ([f.label, f"{f.count:,}", percent(f.caught_rate), percent(f.image_auroc)] for f in result.flaws)
        console.show_table(["Flaw", ">Pictures", ">Caught", ">Image AUROC"], rows)
        console.show()
    console.show(
        f"Caught {percent(result.caught_rate)} of {counted(result.count - result.good_count, 'flawed picture')}, with "
        f"{percent(result.false_alarm_rate)} false alarms on {counted(result.good_count, 'good one')}."
    )
    console.show(f"Image AUROC {percent(result.image_auroc)}; pixel AUROC {percent(result.pixel_auroc)}.")
    console.show(f"The model is version {result.version}.")
