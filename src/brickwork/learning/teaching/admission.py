"""Where a source's examples may go, given what was decided and what other labels hold."""

from collections import defaultdict
from dataclasses import dataclass

from brickwork.base import Notice, labels, option, warn
from brickwork.learning.overruling import Case, Naming, Verdicts
from brickwork.learning.teaching import redrawing
from brickwork.learning.teaching.plan import Offered
from brickwork.learning.teaching.request import Request
from brickwork.sources import Example
from brickwork.storage import records
from brickwork.storage.formats.decisions import Decision
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder


@dataclass(frozen=True)
class Admission:
    offered: Offered  # What may be taught.
    leaving: list[Decision]  # What is to leave other labels.
    verdicts: Verdicts


def admit(folder: Folder, offered: Offered, request: Request, finds: bool) -> Admission:
    admission = Admission({label: dict(examples) for label, examples in offered.items()}, [], Verdicts(folder.path))
    holders = folder.holders(set[int]().union(*offered.values()))
    moving_back = _apply_decisions(folder, admission, holders, request)
    outdated = redrawing.outdated(folder, offered, admission.offered) if finds else {}
    for label, ids in outdated.items():
        message = f"The source has moved, renamed or deleted {labels.counted(len(ids), 'box')} of {label!r}."
        warn("boxes_redrawn", f"{message} The model follows it.", label=label, count=len(ids))
        admission.leaving.append(Decision("replaced", label, frozenset(ids)))
    newcomers = {label: examples.keys() - holders.get(label, ()) for label, examples in admission.offered.items()}
    new_somewhere = set[int]().union(*newcomers.values()) if holders else set()
    for holder, held in holders.items():
        given_to_others = held - admission.offered.get(holder, {}).keys() - outdated.get(holder, set())
        if not given_to_others or (request.replace and admission.offered.get(holder)):
            continue  # Replacing drops them in any case.
        moving = given_to_others if request.move else given_to_others & moving_back
        _move(admission, holder, moving, None)
        if not request.names_labels:
            _follow_source(folder, admission, holder, (given_to_others - moving) & new_somewhere, request)
    for label in [label for label, examples in admission.offered.items() if not examples]:
        del admission.offered[label]
    return admission


def _apply_decisions(folder: Folder, admission: Admission, holders: dict[str, set[int]], request: Request) -> set[int]:
    """Holds back what is to stay out. Gives the examples whose move is reversed."""
    decisions = records.decisions_of(folder)
    moving_back = set()
    for label, examples in admission.offered.items():
        for digest, decision in decisions.against(label, examples.keys() - holders.get(label, ())).items():
            if decision.source == request.names.digest:  # It had only followed its file, which has moved again.
                continue
            example = examples[digest]
            is_named = request.label is not None and request.names.is_named(example)
            naming = Naming(label=request.names_labels, example=is_named, again=request.again, replacing=True)
            if not admission.verdicts.allow(Case(label, example.name, decision), naming):
                del examples[digest]
                if request.replace:
                    _keep_where_held(admission.offered, holders, digest, example)
            elif naming.moves_back(decision):
                moving_back.add(digest)
    return moving_back


def _keep_where_held(offered: Offered, holders: dict[str, set[int]], digest: int, example: Example) -> None:
    """The source has it under a wrong label, so replacing its right one must not drop it."""
    for holder, held in holders.items():
        if digest in held and holder in offered:
            offered[holder].setdefault(digest, example)


def _move(admission: Admission, holder: str, ids: set[int], source: str | None) -> None:
    by_label = defaultdict(set)
    for digest in ids:
        by_label[next((label for label, examples in admission.offered.items() if digest in examples), None)].add(digest)
    admission.leaving.extend(Decision("moved", holder, frozenset(by_label[to]), to, source) for to in by_label if to)


def _follow_source(folder: Folder, admission: Admission, holder: str, ids: set[int], request: Request) -> None:
    """For examples that `holder` has, and that the source gives to another label.

    If the source has both labels, someone moved the file between them. Otherwise it is not clear what is meant.
    """
    contents = LabelContents.of_label(folder, holder) if ids else None
    if contents is None:
        return
    count = labels.counted(len(ids), "example")
    if holder in admission.offered and contents.can_drop(ids):
        message = f"The source now has {count} of {holder!r} under another label, so the model follows it."
        warn("moved_with_source", message, label=holder, count=len(ids))
        _move(admission, holder, ids, request.names.digest)
    elif not request.prefix:
        for examples in admission.offered.values():
            for digest in ids & examples.keys():
                del examples[digest]
        message = (
            f"Held back {count} that {holder!r} holds and the source gives to another label. If that is an old "
            f"name, mend the source. If it is the right label, add {option('move', True)}."
        )
        admission.verdicts.hold_back(Notice.of("held_by_another", message, label=holder, count=len(ids)))
