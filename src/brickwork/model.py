"""What Python users hold. Heavy modules load on first use, so that listing a model stays quick."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from brickwork.base.errors import BrickworkError, Conflict, command, log, require_extra
from brickwork.base.notices import with_warnings
from brickwork.base.paths import user_path
from brickwork.bricks.header import Recipe, choose_method
from brickwork.learning import managing
from brickwork.learning.choice import EncoderChoice
from brickwork.storage import history
from brickwork.storage.folder import Folder, Scan, require_model
from brickwork.storage.listing import Difference, Listing, diff

if TYPE_CHECKING:
    import numpy as np

    from brickwork.answering.calibration import Calibrated
    from brickwork.answering.checking import Check
    from brickwork.answering.evaluation import Evaluation
    from brickwork.answering.inspection import Inspection
    from brickwork.answering.predictor import Predictor
    from brickwork.answering.rows import Intake
    from brickwork.answering.sorting import Pile, Sorted
    from brickwork.base.progress import Progress
    from brickwork.bricks.assembly import Prediction
    from brickwork.bricks.brick import Brick
    from brickwork.learning.assemble import Offer
    from brickwork.learning.changes import Outcome
    from brickwork.learning.examples import Taught
    from brickwork.sources import Skipped

StrPath = str | os.PathLike[str]


class Model:
    """A folder of bricks. It is safe to share between threads, and sees changes made by other processes.

    `encoder` and `fit` choose how a new model sees images. An existing model keeps its own, and `encoder`
    then only says where the weights lie. `device` is a PyTorch device; the default is a GPU if there is one.
    """

    def __init__(
        self, path: StrPath, *, encoder: StrPath | None = None, fit: str | None = None, device: str | None = None
    ) -> None:
        self.path = user_path(path)
        self._folder = Folder(self.path)
        self._choice = EncoderChoice(os.fspath(encoder) if encoder else None, fit, device)
        self._predictor: Predictor | None = None
        self._refreshing = threading.Lock()

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"

    @property
    def labels(self) -> list[str]:
        """In natural order."""
        return list(self._folder.summaries().sound().file_of)

    @property
    def version(self) -> str:
        """Equal versions give equal answers."""
        return self._folder.summaries().sound().version

    def describe(self, *, deep: bool = False) -> Listing:
        """The labels, and any damage. Every checksum is verified, and with `deep` every number too."""
        return Listing.of(self._folder.bricks() if deep else self._folder.verified())

    @with_warnings
    def learn(
        self,
        source: Any,
        label: object = None,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        replace: bool = False,
        move: bool = False,
        album: bool | None = None,
        thumbnails: bool | None = None,
        dry_run: bool = False,
        step: int | None = None,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        strict: bool = False,
        client: Any = None,
        progress: Progress | None = None,
    ) -> Outcome:
        """Adds the examples that are new. Unreadable images are skipped and reported, unless `strict`."""
        from brickwork import sources
        from brickwork.learning import examples as taught
        from brickwork.learning import forget, study, teach

        is_plain_move = move and label is not None and not (prefix or replace)
        if is_plain_move and (recorded := taught.only_recorded(self._folder, source)):
            return forget.move(self._folder, recorded, label, dry_run)
        scan = self._folder.summaries().sound()
        chosen = choose_method(scan.recipe, method, settings or {}, str(self.path))
        examples = sources.read_labelled(source, label, only, prefix)
        encoder = self._choice.load(scan.recipe, examples, chosen)
        workplace: study.Workplace = study.ThisMachine()
        if client is not None:
            from brickwork.learning.cluster import Cluster

            workplace = Cluster(client, self._choice.device)
        if scan.recipe is None and not dry_run:
            log.info(f"Starting a new model, with the encoder {encoder.identity.name}.")
            if sources.trees.holds_images(self.path):
                log.warning(
                    f"{self.path} holds images, and will get bricks too. If it was meant as a source, "
                    "delete its .brick files, and give a new model folder first."
                )
        options = teach.Options(replace, move, strict, dry_run, album, thumbnails, self._choice.device, progress, step)
        return teach.teach(self._folder, Recipe(encoder.identity, chosen), encoder, examples, workplace, options)

    def predict(
        self, source: Any, *, top: int = 3, mortar: bool = True, tolerance: float | None = None, explain: bool = False
    ) -> list[Prediction]:
        """One prediction for each image, in order. An unreadable image raises."""
        from brickwork.answering.rows import Intake, all_read

        intake = Intake.of(source, whole=True)
        return all_read(self.predict_each(intake, top=top, mortar=mortar, tolerance=tolerance, explain=explain))

    def predict_each(
        self,
        source: Any,
        *,
        top: int = 3,
        mortar: bool = True,
        tolerance: float | None = None,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        """Like `predict`, as a stream, with a `source` and `error` record in an unreadable image's place."""
        intake, missing = self._take_in(source)
        return (
            iter(missing)
            if missing
            else self.predictor().predict_each(
                intake, top=top, mortar=mortar, tolerance=tolerance, explain=explain, progress=progress
            )
        )

    def inspect(self, source: Any, *, maps: StrPath | None = None) -> list[Inspection]:
        """For each picture: its part, whether it is flawed, and where. `maps` names a folder for heat maps."""
        from brickwork.answering.rows import Intake, all_read

        return all_read(self.inspect_each(Intake.of(source, whole=True), maps=maps))

    def inspect_each(
        self, source: Any, *, maps: StrPath | None = None, progress: Progress | None = None
    ) -> Iterator[Inspection | Skipped]:
        intake, missing = self._take_in(source)
        return iter(missing) if missing else self.predictor().inspect_each(intake, maps=maps, progress=progress)

    def sort(
        self,
        source: Any,
        *,
        into: StrPath | None = None,
        groups: int | None = None,
        tolerance: float | None = None,
        strict: bool = False,
        progress: Progress | None = None,
    ) -> list[Sorted | Skipped]:
        """Answers each image as sure, unsure or unknown, and groups the unknown ones. `into` gets copies."""
        from brickwork.answering import sorting

        self._recipe()
        intake = sorting.take_in(source, into, groups)
        return sorting.finish(intake, sorting.pile(self.predictor(), intake, tolerance, progress), into, groups, strict)

    def pile(self, source: Any, tolerance: float | None = None) -> Pile:
        """The first half of `sort`, for a pile that comes in parts. With no labels yet, every image is unknown."""
        from brickwork.answering import sorting

        if self.labels:
            return sorting.pile(self.predictor(), source, tolerance)
        intake = sorting.take_in(source, None, None)
        return sorting.unknown_pile(intake, self._choice.load(None, intake.examples))

    def predictor(self) -> Predictor:
        """The model as it is now, which later changes do not touch."""
        from brickwork.answering.predictor import Predictor
        from brickwork.bricks.assembly import Assembly

        with self._refreshing:
            scan = self._with_labels(self._folder.bricks())
            if not (old := self._predictor) or (old.version, old.calibration) != (
                scan.version,
                scan.settings.calibration,
            ):
                assembly = Assembly(scan.files.values(), old.assembly if old else None)
                encoder = self._choice.load(assembly.recipe)
                old = self._predictor = Predictor(encoder, assembly, scan.version, self.path, scan.settings.calibration)
                for caution in old.cautions:
                    log.warning(caution)
            return old

    @with_warnings
    def evaluate(
        self,
        source: Any,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        mortar: bool = True,
        tolerance: float | None = None,
        strict: bool = False,
        report: StrPath | None = None,
        progress: Progress | None = None,
    ) -> Evaluation | Any:
        """Scores the model on labelled images. `report` names an HTML page. One that inspects has other figures."""
        from brickwork.answering import evaluating

        examples = evaluating.read(self._recipe(), source, only, prefix)
        return evaluating.evaluate(self.predictor(), examples, mortar, tolerance, strict, report, progress)

    @with_warnings
    def calibrate(
        self,
        source: Any,
        keep: float = 0.95,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        strict: bool = False,
        progress: Progress | None = None,
    ) -> Calibrated:
        """Stores the tolerance that keeps this share of fresh images or, for parts, the lines that pass it."""
        from brickwork.answering import evaluating

        examples = evaluating.read(self._recipe(), source, only, prefix, all_good=True)
        return evaluating.calibrate(self._folder, self.predictor(), examples, keep, strict, progress)

    def encode(self, source: Any) -> np.ndarray:
        """The encoder's vectors, one row for each image. An unreadable image raises."""
        from brickwork import sources

        if not (examples := sources.read_unlabelled(source)):
            raise BrickworkError("The source holds no images. Give at least one.")
        encoded = self._choice.load(self._folder.summaries().sound().recipe, examples).encode(examples)
        for index, remarks in encoded.warnings.items():
            log.warning(f"{examples[index].name}: {' '.join(remarks)}")
        if encoded.failures:
            raise BrickworkError(str(next(iter(encoded.failures.values()))))
        return encoded.vectors

    @with_warnings
    def check(self, *, only: Iterable[object] | None = None) -> Check:
        """Finds the examples that look mislabelled, from the albums alone."""
        from brickwork.answering import checking

        return checking.check_albums(self._folder, only)

    def examples(self, *wanted: Any) -> list[Taught]:
        """Every example, those of some labels, or the labels that hold some images."""
        from brickwork.learning import examples

        return examples.listed(self._folder, wanted)

    @with_warnings
    def forget(self, *examples: Any, label: object = None, erase: bool = False, dry_run: bool = False) -> Outcome:
        """Takes examples out. Each is an image, a recorded name or an id."""
        from brickwork.learning import forget

        return forget.forget(self._folder, examples, label, erase, dry_run)

    def log(self) -> list[history.Step]:
        """The steps of the history, the latest last."""
        require_model(self.path)
        return history.steps(self.path)

    @with_warnings
    def undo(self, to: int | None = None, *, dry_run: bool = False) -> Outcome:
        """Takes back the latest step that still stands, or returns to the model as it was after the step `to`."""
        from brickwork.learning import undo

        return undo.undo(self._folder, to, dry_run)

    def diff(self, other: StrPath | Model) -> Difference:
        return diff(self._folder, Folder(other.path if isinstance(other, Model) else user_path(other)))

    def remove(
        self, *labels: object, files: Sequence[str] = (), erase: bool = False, dry_run: bool = False
    ) -> list[str]:
        """Deletes labels, and brick `files` by name. Returns those removed; an absent one only warns."""
        return managing.remove(self._folder, labels, files, erase, dry_run)

    def rename(self, old: object, new: object) -> None:
        managing.rename(self._folder, old, new)

    @with_warnings
    def assemble(
        self,
        *others: StrPath | Model | Offer,
        only: Iterable[object] | None = None,
        prefix: str = "",
        replace: bool = False,
        combine: bool = False,
        mirror: bool = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Copies in the bricks of other models, or brick files."""
        from brickwork.learning import assemble
        from brickwork.learning import mirror as mirroring

        given = [e.path if isinstance(e, Model) else e if isinstance(e, tuple) else user_path(e) for e in others]
        if not mirror:
            return assemble.assemble(self._folder, given, only, prefix, replace, combine, dry_run)
        if len(given) != 1 or isinstance(given[0], tuple) or only is not None or prefix or replace or combine:
            raise BrickworkError("A mirror is a whole copy of one model. Give one folder, and no other option.")
        return mirroring.mirror(self._folder, Folder(given[0]), dry_run)

    def export(self, file: StrPath, *, mortar: bool = True, tolerance: float | None = None) -> None:
        """Writes one ONNX file, after checking that it agrees with this model."""
        require_extra("export", "Exporting to ONNX", "onnxruntime")
        from brickwork.answering import export
        from brickwork.base import outputs

        path, predictor = outputs.checked(file, ".onnx"), self.predictor()
        exact = replace(predictor, encoder=self._choice.load_exact(predictor.assembly.recipe))
        outputs.write(path, export.to_onnx(exact, predictor.question(1, mortar, tolerance)))

    def _take_in(self, source: Any) -> tuple[Intake, list[Skipped]]:
        """Whatever is wrong with the model or the source shows before the encoder is loaded."""
        from brickwork.answering.rows import Intake

        require_model(self.path)
        intake = Intake.of(source)  # Before the labels are looked for, so that it can tell of swapped arguments.
        self._recipe()
        return intake, intake.all_missing()

    def _recipe(self) -> Recipe:
        recipe = self._with_labels(self._folder.bricks()).recipe
        assert recipe
        return recipe

    def _with_labels(self, scan: Scan[Brick]) -> Scan[Brick]:
        require_model(self.path)
        if not scan.sound().files:
            raise Conflict(f"{self.path} has no labels yet. Teach it some: {command('learn', self.path, 'SOURCE')}")
        return scan
