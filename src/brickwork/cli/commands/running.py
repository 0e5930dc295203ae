"""The commands that run one of the package's other parts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from brickwork import Model
from brickwork.base import bad_option, require_extra, user_path
from brickwork.base.labels import percent
from brickwork.cli import console, options


def serve(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="A folder of bricks. With --open, one in your documents.")
    ] = None,
    opens_page: Annotated[bool, Option("--open", help="Show the page in your browser.")] = False,
    host: Annotated[str, Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free port.")] = 8000,
    token: Annotated[
        str | None,
        Option(metavar="TEXT", envvar="BRICKWORK_TOKEN", help="What clients must send. The default is one of its own."),
    ] = None,
    no_token: Annotated[bool, Option("--no-token", help="Let any program on this machine in.")] = False,
    read_only: Annotated[bool, Option("--read-only", help="Refuse all changes.")] = False,
    encoder: options.Encoder = None,
    device: options.Device = None,
    fit: options.Fit = None,
) -> None:
    """Teach and use a model in a browser, or over HTTP.

    \b
    Examples:
      brickwork serve shop --open
      BRICKWORK_TOKEN=a-long-secret brickwork serve shop --host 0.0.0.0 --read-only
    """
    from brickwork import server

    if model is None and not opens_page:
        raise bad_option("model", "No model was given. Give its folder, or add --open for one in your documents.")
    if model is None:
        import platformdirs

        model = str(platformdirs.user_documents_path() / "Brickwork" / "My model")
        console.say(f"The model is kept in {model}")
    opened = Model(model, encoder=encoder, fit=fit, device=device)
    server.serve(opened, host, port, token, no_token=no_token, read_only=read_only, opens_page=opens_page)


def export(
    model: options.ModelFolder,
    file: Annotated[str, Argument(metavar="FILE.onnx", help="The file to write.")],
    no_mortar: options.NoMortar = False,
    tolerance: options.Tolerance = None,
    crops: Annotated[bool, Option("--crops", help="For a model that finds: only name crops.")] = False,
    encoder: options.Encoder = None,
) -> None:
    """Write one ONNX file that runs without Brickwork.

    \b
    Examples:
      brickwork export shop shop.onnx
    """
    Model(model, encoder=encoder).export(file, mortar=not no_mortar, tolerance=tolerance, crops=crops)
    console.show(f"Wrote {file}, and tried it in ONNX Runtime.")


def download(
    encoder: Annotated[str, Argument(metavar="ENCODER", help="best, fast, large, or another tested one.")] = "best",
    words: Annotated[bool, Option("--words", help="Also fetch the whole text half, for words.")] = False,
) -> None:
    """Fetch an encoder now, for a machine or an image that has no network.

    \b
    Examples:
      brickwork download
      brickwork download fast
    """
    import brickwork

    console.show(str(brickwork.download(encoder, words=words)))


def clear_vectors() -> None:
    """Delete the vectors that are kept so that no photo is encoded twice.

    \b
    Examples:
      brickwork clear-vectors
    """
    import brickwork

    console.show(f"Freed {brickwork.clear_vectors() / 1e6:,.0f} MB. No model has changed.")


def demo() -> None:
    """Learn, add and remove drawn digits, with no download.

    \b
    Examples:
      brickwork demo
    """
    from brickwork.cli.commands.demo import run

    console.show_table(
        ["Step", ">Labels", ">Accuracy", ">Seconds", "Other bricks"],
        ([s.name, s.labels, percent(s.accuracy), f"{s.seconds:.3f}", s.other_bricks] for s in run()),
    )
    console.show()
    console.show("Now try your own photos, in one folder for each label: brickwork learn MODEL PHOTOS")


def paper(
    data: Annotated[Path, Option(metavar="DIR", help="Holds the three data sets, or receives them.")],
    out: Annotated[Path, Option(metavar="DIR", help="Receives the results. A run resumes from it.")],
    experiment: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only single, multiple, mixtures or readings. Repeatable.")
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Run only standard, tree-cnn, gradient or closed-form. Repeatable."),
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, max=10_000, help="Epochs of every trained method. The paper has 50.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Use a small part of the data.")] = False,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Download from URL/mnist/ and so on, not from the publishers.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Run the experiments of "Brick Assembly Networks".

    \b
    Examples:
      brickwork paper --data data --out results --quick
      brickwork paper --data data --out results --experiment mixtures --method gradient
      brickwork paper --data data --out results-50 --epochs 50
    """
    require_extra("paper", "The paper's experiment suite", "torch", "matplotlib", "pooch")
    from brickwork.paper import reproduce

    report = reproduce(user_path(data), user_path(out), experiment, method, epochs, quick, mirror, device)
    console.show(f"Wrote {report}, with its tables and figures beside it.")
