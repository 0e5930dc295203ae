"""The commands that add bricks to a model."""

from typing import Annotated

from typer import Argument, Option

from brickwork import Model
from brickwork.cli import console, options
from brickwork.cli.groups import Opening, Waiver
from brickwork.cli.outcomes import show_outcome

_CarryOutErasures = Annotated[bool, Option("--erase", help="Erase for good what OTHER has erased.")]
_PAPER = "The paper's bricks (--method gradient)"


def learn(
    opening: Opening,
    waiver: Waiver,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]", help="A folder or archive of label folders, a table, annotations, IDX or NPZ."),
    ] = None,
    label: Annotated[str | None, Option(metavar="NAME", help="Learn every image given as this label.")] = None,
    by_name: Annotated[bool, Option("--by-name", help="Also learn each label from its name.")] = False,
    words: Annotated[list[str] | None, Option(metavar="PHRASE", help="Learn the label from this description.")] = None,
    find: Annotated[bool, Option("--find", help="Also teach where each label lies, from boxes.")] = False,
    flaw: Annotated[str | None, Option(metavar="KIND", help="Learn them as this kind of flaw of the part.")] = None,
    only: options.Only = None,
    prefix: options.Prefix = "",
    labels_from: Annotated[
        str | None, Option(metavar="MODEL", help="Learn the images that this model holds, under its labels.")
    ] = None,
    again: options.Again = False,
    replace: Annotated[bool, Option("--replace", help="Make each label hold exactly the source's examples.")] = False,
    move: Annotated[bool, Option("--move", help="Take these images out of any other label.")] = False,
    album: Annotated[bool | None, Option(help="Keep names and vectors, to forget and move by. On at first.")] = None,
    thumbnails: Annotated[bool | None, Option(help="Keep a small picture of each example. Off at first.")] = None,
    dry_run: options.DryRun = False,
    fit: options.Fit = None,
    method: Annotated[
        str | None, Option(metavar="KIND", help="closed-form (the default), patches or gradient.")
    ] = None,
    detail: Annotated[
        int | None,
        Option(metavar="PATCHES", help="Patches to a picture: 1024 for flaws, and by the boxes for objects."),
    ] = None,
    strict: options.Strict = False,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
    epsilon: Annotated[float | None, Option(help="C is drawn from ±epsilon.", rich_help_panel=_PAPER)] = None,
    nodes: Annotated[int | None, Option(help="The size j of the characteristic layer.", rich_help_panel=_PAPER)] = None,
    epochs: Annotated[int | None, Option(help="Passes over each label's images.", rich_help_panel=_PAPER)] = None,
    learning_rate: Annotated[float | None, Option(help="The first step size.", rich_help_panel=_PAPER)] = None,
    seed: Annotated[int | None, Option(help="The start that all bricks share.", rich_help_panel=_PAPER)] = None,
    parametric: Annotated[
        bool | None, Option("--parametric/--fixed", help="Train beta, or hold it at 1.", rich_help_panel=_PAPER)
    ] = None,
    activation: Annotated[
        bool | None, Option(help="LeakyReLU on the characteristic layer.", rich_help_panel=_PAPER)
    ] = None,
    train_convolution: Annotated[bool | None, Option(help="Train the convolution too.", rich_help_panel=_PAPER)] = None,
    uniform_start: Annotated[
        bool | None, Option(help="Draw the dense weights from ±0.5.", rich_help_panel=_PAPER)
    ] = None,
) -> None:
    """Add labels, or teach known ones more.

    Only images that a label has not seen are encoded, so an interrupted run can be run again.

    \b
    Examples:
      brickwork learn shop photos
      brickwork learn shop kiwi-1.jpg kiwi-2.jpg --label Kiwi
      brickwork learn shop --label Kiwi --words "a brown, furry kiwi fruit"
      brickwork learn shop lemon-7.jpg --label Lemon --move
      brickwork learn shop photos --only Kiwi --replace
      brickwork learn new-shop photos --labels-from shop
      brickwork learn till annotations.json --find
      brickwork learn line good-bottles --label bottle --method patches
      brickwork learn line cracked --label bottle --flaw crack
      brickwork learn digits train-images-idx3-ubyte.gz --method gradient
    """
    settings = {
        "detail": detail,
        "epsilon": epsilon,
        "nodes": nodes,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "seed": seed,
        "parametric": parametric,
        "activation": activation,
        "train_convolution": train_convolution,
        "uniform_start": uniform_start,
    }
    with console.progress_bar("Learning") as progress:
        outcome = opening.open(fit).learn(
            sources or None,
            label,
            words=words or (),
            by_name=by_name,
            find=find,
            flaw=flaw,
            only=only,
            prefix=prefix,
            labels_from=labels_from,
            again=again,
            anyway=waiver.given,
            replace=replace,
            move=move,
            album=album,
            thumbnails=thumbnails,
            dry_run=dry_run,
            method=method,
            settings={name: value for name, value in settings.items() if value is not None},
            strict=strict,
            client=cluster,
            progress=progress,
        )
    show_outcome(outcome, as_json, dry_run)


def assemble(
    model: options.ModelFolder,
    others: Annotated[
        list[str], Argument(metavar="OTHER", help="A model folder, a brick file, or a server's address.")
    ],
    waiver: Waiver,
    only: options.Only = None,
    prefix: options.Prefix = "",
    replace: Annotated[bool, Option("--replace", help="For a label on both sides, take theirs.")] = False,
    combine: Annotated[bool, Option("--combine", help="For a label on both sides, pool the two.")] = False,
    mirror: Annotated[bool, Option("--mirror", help="Make MODEL equal OTHER, removals and settings included.")] = False,
    erase: _CarryOutErasures = False,
    again: options.Again = False,
    token: options.Token = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Copy in bricks that were learned elsewhere.

    \b
    Examples:
      brickwork assemble shop their-model --only Mango
      brickwork assemble shop north south --combine
      brickwork assemble till-3 http://shop.local:8000 --token SECRET --mirror
    """
    outcome = Model(model).assemble(
        *others,
        only=only,
        prefix=prefix,
        replace=replace,
        combine=combine,
        mirror=mirror,
        erase=erase,
        again=again,
        anyway=waiver.given,
        token=token,
        dry_run=dry_run,
    )
    show_outcome(outcome, as_json, dry_run)


def sync(
    model: options.ModelFolder,
    other: Annotated[
        str, Argument(metavar="OTHER", help="Another copy of the model: a folder, or a server's address.")
    ],
    erase: _CarryOutErasures = False,
    anyway: options.Anyway = False,
    token: options.Token = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Take the lessons and the corrections of another copy of a model.

    OTHER is not changed. Sync it from MODEL too, and both have one version.

    \b
    Examples:
      brickwork sync shop till-3
      brickwork sync till-3 http://shop.local:8000 --token SECRET --erase
    """
    outcome = Model(model).sync(other, erase=erase, anyway=anyway, token=token, dry_run=dry_run)
    if outcome.conflicts and not as_json:
        rows = [
            [
                conflict.name or conflict.id,
                *(", ".join(side) or "(none)" for side in (conflict.here, conflict.there, conflict.chosen)),
            ]
            for conflict in outcome.conflicts
        ]
        console.show_table(["Conflict", "Here", "There", "Chosen"], rows)
        console.show()
    show_outcome(outcome, as_json, dry_run)
