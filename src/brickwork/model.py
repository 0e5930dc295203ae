"""What Python users hold. Heavy modules load on first use, so that listing a model stays quick."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from brickwork.base.errors import BrickworkError, Conflict, command, log, require_extra
from brickwork.base.paths import user_path
from brickwork.bricks.header import Recipe, choose_method
from brickwork.bricks.methods import ClosedForm, Method
from brickwork.learning import managing
from brickwork.storage import history
from brickwork.storage.folder import Folder, require_model
from brickwork.storage.listing import Difference, Listing, diff

if TYPE_CHECKING:
    import numpy as np

    from brickwork.answering.checking import Check
    from brickwork.answering.evaluation import Evaluation
    from brickwork.answering.predictor import Predictor
    from brickwork.base.progress import Progress
    from brickwork.bricks.assembly import Prediction
    from brickwork.encoders.encoder import Encoder
    from brickwork.learning.assemble import Offer
    from brickwork.learning.changes import Outcome
    from brickwork.learning.examples import Taught
    from brickwork.sources import Example, Skipped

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
        self._encoder_name, self._fit, self._device = os.fspath(encoder) if encoder else None, fit, device
        self._loaded: Encoder | None = None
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

        if move and label is not None and (recorded := taught.only_recorded(self._folder, source)):
            return forget.move(self._folder, recorded, label, dry_run)
        scan = self._folder.summaries().sound()
        chosen = choose_method(scan.recipe, method, settings or {}, str(self.path))
        examples = sources.read_labelled(source, label, only, prefix)
        encoder = self._encoder(scan.recipe, examples, chosen)
        workplace: study.Workplace = study.ThisMachine()
        if client is not None:
            from brickwork.learning.cluster import Cluster

            workplace = Cluster(client, self._device)
        if scan.recipe is None and not dry_run:
            log.info(f"Starting a new model, with the encoder {encoder.identity.name}.")
            if sources.trees.holds_images(self.path):
                log.warning(
                    f"{self.path} holds images, and will get bricks too. If it was meant as a source, "
                    "delete its .brick files, and give a new model folder first."
                )
        options = teach.Options(replace, move, strict, dry_run, album, thumbnails, self._device, progress)
        return teach.teach(self._folder, Recipe(encoder.identity, chosen), encoder, examples, workplace, options)

    def predict(
        self, source: Any, *, top: int = 3, mortar: bool = True, tolerance: float = 1.0, explain: bool = False
    ) -> list[Prediction]:
        """One prediction for each image, in order. An unreadable image raises."""
        from brickwork.sources import Skipped

        predictions = []
        for answer in self.predict_each(source, top=top, mortar=mortar, tolerance=tolerance, explain=explain):
            if isinstance(answer, Skipped):
                raise BrickworkError(str(answer))
            predictions.append(answer)
        return predictions

    def predict_each(
        self,
        source: Any,
        *,
        top: int = 3,
        mortar: bool = True,
        tolerance: float = 1.0,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        """Like `predict`, as a stream, with a `source` and `error` record in an unreadable image's place."""
        return self.predictor().predict_each(
            source, top=top, mortar=mortar, tolerance=tolerance, explain=explain, progress=progress
        )

    def predictor(self) -> Predictor:
        """The model as it is now, which later changes do not touch."""
        from brickwork.answering.predictor import Predictor
        from brickwork.bricks.assembly import Assembly

        require_model(self.path)
        with self._refreshing:
            scan = self._folder.bricks().sound()
            bricks = list(scan.files.values())
            if not bricks:
                raise Conflict(f"{self.path} has no labels yet. Teach it some: {command('learn', self.path, 'SOURCE')}")
            if self._predictor is None or self._predictor.version != scan.version:
                assembly = Assembly(bricks, self._predictor.assembly if self._predictor else None)
                self._predictor = Predictor(self._encoder(assembly.recipe), assembly, scan.version, self.path)
            return self._predictor

    def evaluate(
        self,
        source: Any,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        mortar: bool = True,
        tolerance: float = 1.0,
        strict: bool = False,
        report: StrPath | None = None,
        progress: Progress | None = None,
    ) -> Evaluation:
        """Scores the model on labelled images. `report` names an HTML page to write."""
        from brickwork import sources
        from brickwork.answering import evaluation
        from brickwork.base import outputs
        from brickwork.bricks.assembly import Question

        question, predictor = Question(5, mortar, tolerance), self.predictor()
        page = None if report is None else outputs.checked(report, ".html", ".htm")
        examples = sources.read_labelled(source, None, only, prefix, testing=True)
        trials = evaluation.collect(
            predictor.assembly, examples, predictor.answers(examples, question, progress), strict
        )
        result = evaluation.summarise(predictor.labels, trials, predictor.version)
        if page:
            from brickwork.answering.report import render

            outputs.write(page, render(self.path.absolute().name, result, trials))
        return result

    def encode(self, source: Any) -> np.ndarray:
        """The encoder's vectors, one row for each image. An unreadable image raises."""
        from brickwork import sources

        if not (examples := sources.read_unlabelled(source)):
            raise BrickworkError("The source holds no images. Give at least one.")
        encoder = self._encoder(self._folder.summaries().sound().recipe, examples)
        encoded = encoder.encode(examples)
        if encoded.failures:
            raise BrickworkError(str(next(iter(encoded.failures.values()))))
        return encoded.vectors

    def check(self, *, only: Iterable[object] | None = None) -> Check:
        """Finds the examples that look mislabelled, from the albums alone."""
        from brickwork.answering import checking

        return checking.check_albums(self._folder, only)

    def examples(self, *wanted: Any) -> list[Taught]:
        """Every example, those of some labels, or the labels that hold some images."""
        from brickwork.learning import examples

        return examples.listed(self._folder, wanted)

    def forget(self, *examples: Any, label: object = None, erase: bool = False, dry_run: bool = False) -> Outcome:
        """Takes examples out. Each is an image, a recorded name or an id."""
        from brickwork.learning import forget

        return forget.forget(self._folder, examples, label, erase, dry_run)

    def log(self) -> list[history.Step]:
        """The steps of the history, the latest last."""
        require_model(self.path)
        return history.steps(self.path)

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
            return assemble.assemble(self._folder, assemble.read_offers(given, only, prefix), replace, combine, dry_run)
        if len(given) != 1 or isinstance(given[0], tuple) or only is not None or prefix or replace or combine:
            raise BrickworkError("A mirror is a whole copy of one model. Give one folder, and no other option.")
        return mirroring.mirror(self._folder, Folder(given[0]), dry_run)

    def export(self, file: StrPath, *, mortar: bool = True, tolerance: float = 1.0) -> None:
        """Writes one ONNX file, after checking that it agrees with this model."""
        require_extra("export", "Exporting to ONNX", "onnxruntime")
        from brickwork.answering import export
        from brickwork.base import outputs
        from brickwork.bricks.assembly import Question
        from brickwork.encoders import devices, loading

        question, path = Question(1, mortar, tolerance), outputs.checked(file, ".onnx")
        predictor = self.predictor()
        encoder = loading.load_recorded(predictor.encoder.identity, self._encoder_name, None, devices.CPU, "float32")
        outputs.write(path, export.to_onnx(replace(predictor, encoder=encoder), question))

    def _encoder(
        self, recipe: Recipe | None, examples: Sequence[Example] = (), method: Method | None = None
    ) -> Encoder:
        from brickwork.encoders import loading

        if recipe:
            if not (loaded := self._loaded) or loaded.identity != recipe.encoder:
                loaded = loading.load_recorded(recipe.encoder, self._encoder_name, self._fit, self._device)
            self._loaded = loaded
            return loaded
        method = method or ClosedForm()
        name = self._encoder_name or method.own_encoder or loading.suggest(examples)
        if not method.suits(name):
            raise BrickworkError(f"The encoder {name} does not go with {method.name} bricks. Leave --encoder out.")
        return loading.load_named(name, self._fit, self._device)
