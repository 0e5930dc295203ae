"""What an erasure reaches besides the examples that were named: their boxes, and their labels' names."""

from collections.abc import Collection

from brickwork.base import labels, option, warn
from brickwork.learning.correcting.lookup import ExampleLookup
from brickwork.storage.past import history
from brickwork.storage.past.traces import Traces
from brickwork.storage.transaction import Transaction


def with_boxes(transaction: Transaction, ids: Collection[int]) -> set[int]:
    """These examples, and every box that was cut from one of them."""
    return set(ids) | ExampleLookup(transaction.folder, in_history=True).boxes_cut_from(ids)


def new_in(transaction: Transaction, their_erased: set[int]) -> set[int]:
    """What another model has erased, and this one has not."""
    unknown = their_erased - transaction.erased
    return with_boxes(transaction, unknown) - transaction.erased if unknown else unknown


def adopt(transaction: Transaction, newly_erased: set[int], is_allowed: bool) -> None:
    """Erases what another model has erased, or says that it has not. Call it once the bricks have been changed.

    The list names no label. One that is gone, and whose examples are mostly on the list, was erased as a label.
    """
    if not newly_erased:
        return
    model = transaction.folder.path
    afterwards = transaction.bricks_afterwards()
    staying = {summary.header.label for summary in afterwards}
    accounted_for = transaction.erased.union(newly_erased, *(summary.ids for summary in afterwards))
    ever_held: dict[str, set[int]] = {}
    for summary in (*transaction.folder.summaries().files.values(), *history.old_summaries(model)):
        ever_held.setdefault(summary.header.label, set()).update(summary.ids)
    going = {
        label
        for label, ids in ever_held.items()
        if label not in staying
        and ids <= accounted_for
        and 2 * len(ids & (transaction.erased | newly_erased)) > len(ids)
    }
    count = len(newly_erased & set[int]().union(*ever_held.values()))
    examples = labels.counted(count, "example")
    if not is_allowed:
        message = (
            f"The other model has erased {examples}. Here they are only taken out, and `undo` can bring them back. To "
            f"erase them for good, run this again with {option('erase', True)}."
        )
        if count:
            warn("erasure_not_carried_out", message, count=count)
        return
    if count:
        warn("erased_with_other", f"Erasing {examples} for good, as the other model has.", count=count)
    transaction.erase(newly_erased, Traces.of(model, going, set(), staying, transaction.record.step.step))
