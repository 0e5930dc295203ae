"""The commands that add bricks to a model."""

import contextlib
from collections import Counter
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from brickwork.base.errors import require_extra
from brickwork.base.labels import counted
from brickwork.cli import console, options
from brickwork.learning.changes import Outcome
from brickwork.model import Model

_MOST_ROWS = 30


def learn(
    model: options.ModelFolder,
    sources: options.LabelledSources,
    label: Annotated[str | None, Option(metavar="NAME", help="Learn every image given as this label.")] = None,
    only: options.Only = None,
    prefix: options.Prefix = "",
    replace: Annotated[bool, Option("--replace", help="Make each label hold exactly the source's examples.")] = False,
    encoder: options.Encoder = None,
    fit: options.Fit = None,
    method: Annotated[str | None, Option(metavar="KIND", help="closed-form (the default) or gradient.")] = None,
    strict: options.Strict = False,
    device: options.Device = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same files.")
    ] = None,
    as_json: options.Json = False,
    epsilon: Annotated[float | None, Option(help="Gradient: C is drawn from ±epsilon.")] = None,
    nodes: Annotated[int | None, Option(help="Gradient: the size j of the characteristic layer.")] = None,
    epochs: Annotated[int | None, Option(help="Gradient: passes over each label's images.")] = None,
    learning_rate: Annotated[float | None, Option(help="Gradient: the first step size.")] = None,
    seed: Annotated[int | None, Option(help="Gradient: the start that all bricks share.")] = None,
    parametric: Annotated[
        bool | None, Option("--parametric/--fixed", help="Gradient: train beta, or hold it at 1.")
    ] = None,
    activation: Annotated[bool | None, Option(help="Gradient: LeakyReLU on the characteristic layer.")] = None,
    train_convolution: Annotated[bool | None, Option(help="Gradient: train the convolution too.")] = None,
    uniform_start: Annotated[bool | None, Option(help="Gradient: draw the dense weights from ±0.5.")] = None,
) -> None:
    """Add labels, or teach known ones more.

    Only images that a label has not seen are encoded, so an interrupted run can be run again.

    \b
    Examples:
      brickwork learn shop photos
      brickwork learn shop kiwi-1.jpg kiwi-2.jpg --label Kiwi
      brickwork learn shop photos --only Kiwi --replace
      brickwork learn digits train-images-idx3-ubyte.gz --method gradient
    """
    gradient = {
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
    with contextlib.ExitStack() as stack:
        client = None
        if cluster is not None:
            require_extra("cluster", "--cluster", "distributed")
            from brickwork.learning.cluster import connect

            client = stack.enter_context(connect(cluster))
        outcome = Model(model, encoder=encoder, fit=fit, device=device).learn(
            sources,
            label,
            only=only,
            prefix=prefix,
            replace=replace,
            method=method,
            settings={name: value for name, value in gradient.items() if value is not None},
            strict=strict,
            client=client,
            progress=stack.enter_context(console.progress_bar("Learning")),
        )
    _report(outcome, as_json)


def assemble(
    model: options.ModelFolder,
    others: Annotated[list[str], Argument(metavar="OTHER", help="A model folder or a brick file.")],
    only: options.Only = None,
    prefix: options.Prefix = "",
    replace: Annotated[bool, Option("--replace", help="For a label on both sides, take theirs.")] = False,
    combine: Annotated[bool, Option("--combine", help="For a label on both sides, pool the two.")] = False,
    as_json: options.Json = False,
) -> None:
    """Copy in bricks that were learned elsewhere.

    \b
    Examples:
      brickwork assemble shop their-model --only Mango
      brickwork assemble shop north south --combine
    """
    _report(Model(model).assemble(*others, only=only, prefix=prefix, replace=replace, combine=combine), as_json)


def _report(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        console.show_json(asdict(outcome))
        return
    changes = outcome.changes
    if len(changes) > _MOST_ROWS:  # Among many labels, the routine rows would hide the others.
        created = sum(change.action == "created" for change in changes)
        routine = {"unchanged", "created"} if created > _MOST_ROWS else {"unchanged"}
        changes = [change for change in changes if change.action not in routine or change.not_in_source]
    if changes:
        console.show_table(
            ["Label", "Result", ">Examples", ">Added", ">Dropped", ">Not in source"],
            (
                [c.label, c.action, *(f"{n:,}" for n in (c.examples, c.added, c.dropped, c.not_in_source))]
                for c in changes
            ),
        )
    actions = Counter(change.action for change in outcome.changes)
    summary = ", ".join(f"{counted(count, 'label')} {action}" for action, count in actions.items())
    added, dropped = sum(c.added for c in outcome.changes), sum(c.dropped for c in outcome.changes)
    console.show(f"{summary}; {counted(added, 'example')} added{f' and {dropped:,} dropped' if dropped else ''}.")
