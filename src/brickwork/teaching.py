"""`learn`: working out what is new for each label, and saving each brick as it is finished."""

import dataclasses
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from concurrent import futures

import numpy as np
import torch

from brickwork import brickfile, compute, confidence, images, labels, lessons
from brickwork.bricks import closed_form
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.changes import Change, Outcome
from brickwork.encoders.encoder import Encoder
from brickwork.errors import BrickworkError, UnreadableImage, log
from brickwork.lessons import Lesson, Progress, Studied, Workplace
from brickwork.notices import Notices
from brickwork.sources import Example, Skipped
from brickwork.store import Store

# A larger label is saved in parts, which bounds both memory and what an interruption loses.
LESSON_EXAMPLES = 32_768
_WORTH_EVERY_CORE = 1000  # Bricks are fitted side by side, but a large last one would leave cores idle.

Offered = dict[str, dict[int, Example]]  # For each label, its distinct examples by hash.


def gather(examples: Sequence[Example], digests: Iterable[int | Skipped], notices: Notices) -> Offered:
    offered: Offered = {}
    first_label: dict[int, str] = {}
    clashes: dict[tuple[str, str], list[str]] = {}
    for example, digest in zip(examples, digests, strict=True):
        if isinstance(digest, Skipped):
            notices.skip(digest)
            continue
        assert example.label is not None
        kept = offered.setdefault(example.label, {}).setdefault(digest, example)
        # A repeat is never encoded, so a second copy of an unreadable file must be reported from here.
        if kept is not example and (failure := _failure(example)):
            notices.skip(failure)
            continue
        if (other := first_label.setdefault(digest, example.label)) != example.label:
            clashes.setdefault((other, example.label), []).append(f"{offered[other][digest].name} and {example.name}")
    for (one, other), pairs in clashes.items():
        _warn_of_shared(one, other, len(pairs), pairs[0])
    return offered


class Teaching:
    """One run of `learn`. Bricks are fitted outside the folder's lock and swapped in under it."""

    def __init__(self, store: Store, recipe: Recipe, file_of: dict[str, str], notices: Notices) -> None:
        self.store, self.recipe, self.file_of, self.notices = store, recipe, file_of, notices
        self._changes: dict[str, Change] = {}
        self._shared: Counter[str] = Counter()
        self._recipe_is_settled = bool(file_of)

    def run(
        self,
        examples: Sequence[Example],
        encoder: Encoder,
        replace: bool,
        workplace: Workplace,
        progress: Progress | None,
    ) -> Outcome:
        offered = gather(examples, workplace.digests(examples), self.notices)
        order = sorted(offered, key=labels.natural_key)
        plan = [lesson for label in order for lesson in self._plan(label, offered[label], replace)]
        self._compare_with_other_bricks(plan, offered, replace)
        self._compare_spellings(order)
        advance = lessons.counter(progress, sum(len(lesson.examples) for lesson in plan))
        device = compute.exact_device(encoder.device)
        saving: deque[tuple[str, futures.Future[None]]] = deque()
        try:
            for studied in workplace.study(plan, encoder, advance):
                self.notices.take(studied.encoded)
                label = studied.lesson.header.label
                # A label's lessons are saved in order, and a failure is not left waiting.
                while saving and (
                    saving[0][1].done() or saving[-1][0] == label or len(saving) > torch.get_num_threads()
                ):
                    saving.popleft()[1].result()
                if studied.lesson is plan[-1] and len(studied.encoded.vectors) > _WORTH_EVERY_CORE:
                    self._save(studied, device)
                elif len(studied.encoded.vectors):
                    saving.append((label, compute.workers().submit(self._save, studied, device)))
        finally:
            futures.wait([future for _, future in saving])
        for _, future in saving:
            future.result()
        self.notices.finish(anything_read=bool(self._shared.total()) or any(c.added for c in self._changes.values()))
        return Outcome([self._changes[label] for label in order if label in self._changes], self.notices.skipped)

    def _plan(self, label: str, offered: dict[int, Example], replace: bool) -> list[Lesson]:
        header, examples = Header(label, self.recipe), list(offered.values())
        hashes = np.fromiter(offered, np.uint64, len(offered))
        if brick := self._current(label)[1]:
            held = brick.holds(hashes)
            self._shared[label] = shared = int(held.sum())
            lacking = brick.examples - shared
            self._changes[label] = Change(label, "unchanged", brick.examples, not_in_source=lacking)
            if held.all() and not (replace and lacking):
                return []
            if (replace or self.recipe.gradient) and not lacking:
                # A stray file that is no image must not make every run start the label again.
                unheld = [examples[index] for index in np.flatnonzero(~held)]
                if all(map(_failure, unheld)):
                    for failure in filter(None, map(_failure, unheld)):
                        self.notices.skip(failure)
                    return []
            if self.recipe.gradient and lacking and not replace:
                raise BrickworkError(
                    f"A gradient brick cannot be taught more without its old images, and the source lacks "
                    f"{lacking:,} of those of {label!r}. Give them all, or add --replace to start again."
                )
            if not (replace or self.recipe.gradient):
                examples, hashes = [examples[index] for index in np.flatnonzero(~held)], hashes[~held]
        if replace or self.recipe.gradient:
            return [Lesson(header, examples, hashes, afresh=replace)]
        parts = np.array_split(np.arange(len(examples)), -(-len(examples) // LESSON_EXAMPLES))
        return [Lesson(header, examples[part[0] : part[-1] + 1], hashes[part], afresh=False) for part in parts]

    def _compare_with_other_bricks(self, plan: Sequence[Lesson], offered: Offered, replace: bool) -> None:
        """Finds photos that were moved to another label, while their old one still holds them."""
        new = {digest: lesson.header.label for lesson in plan for digest in lesson.hashes.tolist()}
        kept = {label: file for label, file in self.file_of.items() if not (replace and label in offered)}
        for holder, held in self.store.holders(np.sort(np.fromiter(new, np.uint64)), kept) if new else ():
            moved = [digest for digest in held if digest not in offered.get(holder, ())]
            for label, count in Counter(new[digest] for digest in moved).items():
                example = next(offered[label][digest] for digest in moved if new[digest] == label)
                _warn_of_shared(holder, label, count, example.name)

    def _compare_spellings(self, offered: Iterable[str]) -> None:
        known = {label.strip().casefold(): label for label in self.file_of}
        for label in offered:
            if label not in self.file_of and (other := known.get(label.strip().casefold())):
                log.warning(f"{label!r} is a new label beside {other!r}. If you meant that one, remove {label!r}.")

    def _current(self, label: str) -> tuple[str | None, Brick | None]:
        """The label's checksum and brick. If another writer gets between the two, saving will notice."""
        name, summary = self.store.find(label, self.file_of.get(label))
        try:
            return (summary.checksum, brickfile.read(self.store.path / name)) if summary else (None, None)
        except FileNotFoundError:
            return None, None

    def _save(self, studied: Studied, device: torch.device) -> None:
        label = studied.lesson.header.label
        while True:
            checksum, before = self._current(label)
            after = self._taught(before, studied, device)
            change = Change.between(before, after, "replaced" if studied.lesson.afresh else "extended")
            if change.action == "unchanged":
                break
            with self.store.writing():
                name, summary = self.store.find(label, self.file_of.get(label))
                if (summary and summary.checksum) == checksum:
                    self._settle_recipe()
                    self.store.write(name, after)
                    break
        self._record(change, studied.lesson.afresh)

    def _taught(self, before: Brick | None, studied: Studied, device: torch.device) -> Brick:
        lesson, hashes, vectors = studied.lesson, studied.hashes, studied.encoded.vectors.to(device)
        if before is None or lesson.afresh or self.recipe.gradient:
            if before and not lesson.afresh and not np.isin(before.hashes, hashes).all():
                raise BrickworkError(
                    f"Another process taught the gradient brick {before.label!r} meanwhile, and the two cannot be "
                    "combined. Learn it again from all of its images."
                )
            for index, failure in studied.encoded.failures.items():
                if before and before.holds(lesson.hashes[index]):
                    raise BrickworkError(f"The brick of {before.label!r} is kept, since it would lose {failure}")
            return studied.brick or lessons.fit(lesson.header, hashes, vectors)
        self._require_our_recipe(before.header.recipe)
        remote = confidence.remoteness(before, vectors[:: max(1, len(vectors) // 200)].cpu()) > 1
        if remote.float().mean() > 0.5:
            log.warning(
                f"Most new examples of {before.label!r} are far from those that its brick holds. If they are "
                "something else, learn the label again with --replace, and give these another name or a --prefix."
            )
        if studied.brick and studied.brick.examples > before.examples / 4 and not before.holds(hashes).any():
            return closed_form.combine(before, studied.brick)
        return closed_form.extend(before, hashes, vectors)

    def _settle_recipe(self) -> None:
        """Two processes may both have found the folder empty, and chosen different encoders."""
        if not self._recipe_is_settled:
            self._require_our_recipe(self.store.summaries().sound().recipe or self.recipe)
            self._recipe_is_settled = True

    def _require_our_recipe(self, found: Recipe) -> None:
        found.require_same(self.recipe, str(self.store.path), "this run", "Learn into a new model folder.")

    def _record(self, change: Change, afresh: bool) -> None:
        if earlier := self._changes.get(change.label):
            change = dataclasses.replace(
                change,
                action=change.action if earlier.action == "unchanged" else earlier.action,
                added=earlier.added + change.added,
                not_in_source=0 if afresh else earlier.not_in_source,
            )
        self._changes[change.label] = change


def _failure(example: Example) -> Skipped | None:
    try:
        with images.upright(example.picture(), at_least=1):
            return None
    except UnreadableImage as error:
        return Skipped(example.name, str(error))


def _warn_of_shared(one: str, other: str, count: int, such_as: str) -> None:
    log.warning(
        f"The labels {one!r} and {other!r} share {labels.counted(count, 'image')}, such as {such_as}. "
        "Both hold it; if that is a mistake, learn the wrong one again without it, with --replace."
    )
