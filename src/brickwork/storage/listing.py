"""What `list` and the server say about a model."""

from dataclasses import dataclass

from brickwork.storage.folder import Scan


@dataclass(frozen=True)
class Entry:
    label: str
    examples: int
    encoder: str
    kind: str
    file: str


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    problems: list[str]  # Each names a file, what is wrong with it, and the cure.
    recipe: str | None  # The kind of brick and the encoder, in words.

    @staticmethod
    def of(scan: Scan) -> "Listing":
        entries = []
        for name, content in scan.files.items():
            label, recipe = content.header.label, content.header.recipe
            entries.append(Entry(label, content.examples, recipe.encoder.name, recipe.method.name, name))
        return Listing(entries, list(scan.problems), str(scan.recipe) if scan.recipe else None)
