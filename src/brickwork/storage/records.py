"""Reading what a model keeps out: its record of decisions, and its list of erased examples."""

import functools
from pathlib import Path

from brickwork.storage.formats import settings
from brickwork.storage.formats.decisions import DECISIONS, Decisions
from brickwork.storage.journal import View
from brickwork.storage.past import migrations
from brickwork.storage.reading.folder import Folder


def decisions_of(folder: Folder) -> Decisions:
    view = View.of(folder.path)
    recorded = settings.read_file(view.file(DECISIONS), _parsed, Decisions())
    if not migrations.is_due(folder.path):
        return recorded
    return migrations.earlier_decisions(folder, view).merged(recorded)


def erased_from(model: Path) -> set[int]:
    return settings.read_erased(View.of(model).file(settings.ERASED))


_parsed = functools.lru_cache(maxsize=4)(Decisions.parse)  # A long `learn` asks once for each label.
