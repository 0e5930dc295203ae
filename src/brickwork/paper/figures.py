"""The paper's figures 2 to 4, from whatever a run has finished."""

from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brickwork.paper import datasets, methods, published, series, tables
from brickwork.paper.ledger import Ledger

_STYLES: dict[str, dict[str, Any]] = {
    "standard": {"color": "#0072b2", "marker": "s"},
    "tree-cnn": {"color": "#009e73", "marker": "^"},
    "gradient": {"color": "#e69f00", "marker": "D"},
    "closed-form": {"color": "#b5331f", "marker": "o"},
}


def every_figure(ledger: Ledger) -> Iterator[tuple[str, str, Figure]]:
    """The file's stem, the caption and the figure."""
    for stem, caption, figure in (
        ("figure-2", "Figure 2: adding one label at a time", _single(ledger)),
        ("figure-3", "Figure 3: adding three labels at a time, with the bricks already trained", _multiple(ledger)),
        ("figure-4", "Figure 4: ten labels from two data sets", _mixtures(ledger)),
    ):
        handles = {line.get_label(): line for axes in figure.axes for line in axes.lines}
        if handles:
            for axes in figure.axes:
                axes.grid(alpha=0.3)
            figure.legend(handles.values(), map(str, handles), loc="outside lower center", ncols=4, frameon=False)
            yield stem, caption, figure


def _growth(ledger: Ledger, grown: series.Series, accuracy: Axes, time: Axes) -> None:
    for method, title in methods.TITLES.items():
        if stages := ledger.recall(grown.key(method)):
            counts, style = ([stage["labels"] for stage in stages], {"label": title, "ms": 4, **_STYLES[method]})
            accuracy.plot(counts, [100 * stage["accuracy"] for stage in stages], **style)
            time.plot(counts, [stage["seconds"] for stage in stages], **style)
    ticks = [len(labels) for labels in grown.stages]
    accuracy.set(xlabel="Labels", ylabel="Test accuracy (%)", xticks=ticks)
    time.set(xlabel="Labels", ylabel="Training time of the step (s)", xticks=ticks)


def _single(ledger: Ledger) -> Figure:
    figure = Figure((11, 6.4), layout="constrained")
    for (name, title), column in zip(datasets.TITLES.items(), figure.subplots(2, 3).T, strict=True):
        _growth(ledger, series.single(name), *column)
        column[0].set_title(title)
    return figure


def _multiple(ledger: Ledger) -> Figure:
    figure = Figure((11, 3.8), layout="constrained")
    _growth(ledger, series.multiple(), *figure.subplots(1, 2))
    return figure


def _mixtures(ledger: Ledger) -> Figure:
    figure = Figure((11, 4.4), layout="constrained")
    for (pair, printed), axes in zip(published.ACCURACY.items(), figure.subplots(1, 3), strict=True):
        first, second = (datasets.TITLES[name] for name in pair)
        axes.set(title=f"{first} + {second}", xlabel=f"Labels from {first}", ylabel="Test accuracy (%)")
        axes.set_xticks(counts := range(1, 10))
        for method, title in methods.TITLES.items():
            if ours := tables.mixture_accuracies(ledger, pair, method):
                axes.plot(counts, ours, label=title, ms=4, **_STYLES[method])
                if method in printed:
                    colour = _STYLES[method]["color"]
                    axes.plot(counts, printed[method], ":", color=colour, label=f"{title} in the paper")
    return figure
