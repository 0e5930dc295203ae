"""The paper's tables, from whatever a run has finished."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from brickwork.paper import datasets, methods, published, readings, series
from brickwork.paper.ledger import Ledger


@dataclass(frozen=True)
class Table:
    file: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def every_table(ledger: Ledger) -> list[Table]:
    tables = [_summary(ledger), *_mixtures(ledger), _costs(ledger), _same_epochs(ledger), _readings(ledger)]
    return [table for table in (*tables, *_mean_distances(ledger)) if table.rows]


def every_stage(ledger: Ledger) -> Table:
    rows = [
        [each.experiment, each.name, method, *map(str, stage.values())]
        for each in series.everything()
        for method in methods.TITLES
        for stage in ledger.recall(each.key(method)) or ()
    ]
    return Table("stages", "Every stage", ["experiment", "series", "method", *methods.Stage.__annotations__], rows)


def mixture_accuracies(ledger: Ledger, pair: tuple[str, str], method: str) -> list[float]:
    """In percent, for 1 to 9 labels of the first data set; empty until all nine are finished."""
    results = [ledger.recall(series.mixture(*pair, count).key(method)) for count in range(1, 10)]
    return [100 * result[0]["accuracy"] for result in results] if all(results) else []


def _summary(ledger: Ledger) -> Table:
    def printed(method: str) -> list[float]:
        return [value for table in published.ACCURACY.values() for value in table.get(method, ())]

    rows = []
    for method, title in methods.TITLES.items():
        ours = [value for pair in published.ACCURACY for value in mixture_accuracies(ledger, pair, method)]
        if len(ours) == 27:
            row = [title, f"{fmean(ours):.2f}", f"{fmean(printed(method)):.2f}" if printed(method) else ""]
            for rival in ("gradient", "standard"):
                leads = [one - other for one, other in zip(ours, printed(rival), strict=True)]
                row.append(f"{sum(lead > 0 for lead in leads)} (worst {min(leads):+.2f})")
            rows.append(row)
    header = ["Method", "Ours", "Paper", "Rows above the paper's BAN", "Rows above the paper's standard network"]
    return Table("summary", "Mean accuracy (%) over the 27 mixtures", header, rows)


def _mixtures(ledger: Ledger) -> Iterator[Table]:
    for number, (pair, printed) in enumerate(published.ACCURACY.items(), start=4):
        columns = {}
        for method, title in methods.TITLES.items():
            if ours := mixture_accuracies(ledger, pair, method):
                columns[title] = ours
                if method in printed:
                    columns["Paper's BAN" if method == "gradient" else f"Paper's {method}"] = printed[method]
        rows = [
            [f"{count} + {10 - count}", *(f"{value:.2f}" for value in values)]
            for count, values in enumerate(zip(*columns.values(), strict=True), start=1)
        ]
        title = f"Table {number}: accuracy (%) on {' + '.join(datasets.TITLES[name] for name in pair)}"
        yield Table(f"table-{number}", title, ["Labels", *columns], rows)


def _costs(ledger: Ledger) -> Table:
    rows = []
    for method, title in methods.TITLES.items():
        results = [ledger.recall(series.single(name).key(method)) for name in datasets.TITLES]
        if all(results):
            mean = {key: fmean(result[-1][key] for result in results) for key in results[0][-1]}
            swaps = [ledger.recall(s.key(method)) for s in series.everything() if s.experiment == "mixtures"]
            rows.append(
                [
                    title,
                    f"{100 * mean['accuracy']:.2f}",
                    f"{mean['parameters']:,.0f}",
                    f"{mean['bytes']:,.0f}",
                    f"{mean['seconds']:.2f}",
                    f"{mean['effort']:.2e}",
                    f"{fmean(swap[0]['seconds'] for swap in swaps):.2f}" if all(swaps) else "",
                    "needed" if method in ("standard", "tree-cnn") else "not needed",
                ]
            )
    header = ["Method", "Accuracy (%)", "Parameters", "Bytes", "Tenth label (s)", "Effort", "Mixture (s)", "Old images"]
    note = (
        "Means over the three data sets at ten labels. Effort is weights × training examples, over all that was "
        "trained to add the tenth label. A mixture costs bricks no training, since they already exist."
    )
    return Table("table-7", "Table 7: what each method costs", header, rows, note)


def _same_epochs(ledger: Ledger) -> Table:
    rows = []
    for name, title in datasets.TITLES.items():
        brick, stages = (ledger.recall(f"same epochs {name}"), ledger.recall(series.single(name).key("standard")))
        if brick and stages:
            network = stages[-1]["seconds"]
            rows.append([title, f"{brick:.2f}", f"{network:.2f}", f"{brick / network:.3f}"])
    title = f"Adding the tenth label, with {ledger.settings.baseline_epochs} epochs for both"
    return Table("same-epochs", title, ["Data", "Gradient brick (s)", "Standard network (s)", "Ratio"], rows)


def _readings(ledger: Ledger) -> Table:
    rows = [
        [name, f"{result['rate']:g}", f"{100 * result['accuracy']:.2f}"] if result["rate"] else [name, "", "diverges"]
        for name in readings.READINGS
        if (result := ledger.recall(f"reading {name}"))
    ]
    note = (
        "On MNIST, at the largest power of ten, from 1 down, at which no brick diverges. The literal reading "
        "has the activation, draws every weight from ±0.5 afresh for each brick, and trains them all."
    )
    return Table("readings", "Other readings of the paper", ["Reading", "Learning rate", "Accuracy (%)"], rows, note)


def _mean_distances(ledger: Ledger) -> Iterator[Table]:
    for method in ("gradient", "closed-form"):
        for number, (name, title) in enumerate(datasets.TITLES.items(), start=1):
            means = ledger.recall(f"distances {name} {method}") or []
            right = sum(row.index(min(row)) == digit for digit, row in enumerate(means))
            yield Table(
                f"table-{number}-{method}",
                f"Table {number}: mean distance on {title}, {method} bricks",
                ["True label", *map(str, range(10))],
                [[str(digit), *(f"{value:.3g}" for value in row)] for digit, row in enumerate(means)],
                f"The true label's brick is the nearest on average in {right} rows of 10.",
            )
