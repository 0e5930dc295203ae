"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

ModelFolder = Annotated[str, Argument(metavar="MODEL", help="A folder of bricks.")]
LabelledSources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="A folder or archive of label folders, a table, annotations, IDX or NPZ."),
]
Images = Annotated[
    list[str], Argument(metavar="SOURCE", help="Images, clips, folders of them, any labelled source, or a camera.")
]
JsonLines = Annotated[bool, Option("--json", help="Print one line of JSON for each image.")]
Only = Annotated[list[str] | None, Option(metavar="LABEL", help="Take this label alone. Give it once for each.")]
Prefix = Annotated[str, Option(metavar="TEXT", help="Put this text before each label.", show_default=False)]
Encoder = Annotated[
    str | None,
    Option(metavar="NAME", help="best, fast, large, edges, a Hugging Face name, or a folder that holds the weights."),
]
Fit = Annotated[str | None, Option(metavar="HOW", help="How images become square: stretch, pad or crop.")]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu, cuda, cuda:1 or mps. The default is a GPU if there is one.")
]
Strict = Annotated[bool, Option("--strict", help="Fail on an unreadable image, in place of skipping it.")]
NoMortar = Annotated[
    bool, Option("--no-mortar", help="Use the paper's strict rule: no label affects another's distance.")
]
Tolerance = Annotated[
    float | None, Option(metavar="X", help="Lower flags more as unknown. The default is the calibrated one, or 1.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
Erase = Annotated[bool, Option("--erase", help="Also remove it from the history, for good.")]
Again = Annotated[bool, Option("--again", help="Also take what was forgotten, moved or removed.")]
Token = Annotated[
    str | None, Option(metavar="TEXT", help="A server's token, if it is not in its address or in BRICKWORK_TOKEN.")
]
Anyway = Annotated[bool, Option("--anyway", help="Waive the refusal that the command gives without this.")]
Waive = Annotated[list[str] | None, Option(metavar="CODE", help="Waive this refusal. Give it once for each.")]
Every = Annotated[float | None, Option(metavar="SECONDS", help="How often to look at a clip or a camera.")]
Watch = Annotated[bool, Option("--watch", help="Answer each file that arrives in the folder, until stopped.")]
Cluster = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="A Dask scheduler that sees the same files.")
]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Zones = Annotated[
    list[str] | None, Option(metavar="NAME=X1,Y1,X2,Y2", help="Count in this rectangle or polygon. Once for each.")
]
