"""Writing a run's CSV files, figures and Markdown report."""

import csv
from pathlib import Path

from brickwork.paper import figures, tables
from brickwork.paper.ledger import Ledger


def write(ledger: Ledger) -> Path:
    settings, finished = ledger.settings, tables.every_table(ledger)
    data = "the full training and test sets"
    if settings.most_train:
        data = f"only {settings.most_train} training and {settings.most_test} test images of each label"
    lines = [
        "# Brick Assembly Networks, reproduced",
        "",
        f"Written by `brickwork paper`, from {data}. The baselines trained for {settings.baseline_epochs} epochs "
        f"and gradient bricks for {settings.gradient_epochs}; the paper has 50. Hardware: {ledger.hardware}.",
    ]
    for stem, caption, figure in figures.every_figure(ledger):
        figure.savefig(ledger.out / f"{stem}.png", dpi=100)
        lines += ["", f"## {caption}", "", f"![{caption}]({stem}.png)"]
    for table in finished:
        rows = [table.header, ["---"] + ["---:"] * (len(table.header) - 1), *table.rows]
        lines += ["", f"## {table.title}", "", *(f"| {' | '.join(row)} |" for row in rows)]
        lines += ["", table.note] if table.note else []
    for table in (tables.every_stage(ledger), *finished):
        with (ledger.out / f"{table.file}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([table.header, *table.rows])
    path = ledger.out / "report.md"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
