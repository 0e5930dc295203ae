"""What Python users hold. Heavy modules load on first use, so that listing a model stays quick."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from brickwork.bricks.header import CLOSED_FORM, GRADIENT, GradientSettings, Recipe
from brickwork.errors import BrickworkError, Conflict, command, log, require_extra
from brickwork.paths import user_path
from brickwork.store import Store

if TYPE_CHECKING:
    import numpy as np

    from brickwork.assembly import Assembly, Prediction
    from brickwork.changes import Outcome
    from brickwork.encoders.encoder import Encoder
    from brickwork.evaluation import Evaluation
    from brickwork.lessons import Progress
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
        self._store = Store(self.path)
        self._encoder_name, self._fit, self._device = encoder and os.fspath(encoder), fit, device
        self._loaded: Encoder | None = None
        self._assembled: Assembly | None = None
        self._refreshing = threading.Lock()

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"

    @property
    def labels(self) -> list[str]:
        """In natural order."""
        return list(self._store.summaries().sound().file_of)

    def learn(
        self,
        source: Any,
        label: object = None,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        replace: bool = False,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        strict: bool = False,
        client: Any = None,
        progress: Progress | None = None,
    ) -> Outcome:
        """Adds the examples that are new. Unreadable images are skipped and reported, unless `strict`."""
        from brickwork import lessons, notices, sources, teaching

        scan = self._store.summaries().sound()
        gradient = self._gradient_settings(scan.recipe, method, settings or {})
        examples = sources.read_labelled(source, label, only, prefix)
        encoder = self._encoder(scan.recipe, examples, gradient is not None)
        workplace: lessons.Workplace = lessons.ThisMachine()
        if client is not None:
            from brickwork.cluster import Cluster

            workplace = Cluster(client, self._device)
        if scan.recipe is None:
            log.info(f"Starting a new model, with the encoder {encoder.identity.name}.")
            if sources.trees.holds_images(self.path):
                log.warning(
                    f"{self.path} holds images, and will get bricks too. If it was meant as a source, "
                    "delete its .brick files, and give a new model folder first."
                )
        run = teaching.Teaching(self._store, Recipe(encoder.identity, gradient), scan.file_of, notices.Notices(strict))
        return run.run(examples, encoder, replace, workplace, progress)

    def predict(self, source: Any, *, top: int = 3, mortar: bool = True, tolerance: float = 1.0) -> list[Prediction]:
        """One prediction for each image, in order. An unreadable image raises."""
        from brickwork.sources import Skipped

        predictions = []
        for answer in self.predict_each(source, top=top, mortar=mortar, tolerance=tolerance):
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
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        """Like `predict`, as a stream, with a `source` and `error` record in an unreadable image's place."""
        from brickwork import predicting, sources

        predicting.check_options(top, tolerance)
        assembly, examples = self._assembly(), sources.read_unlabelled(source)
        return predicting.predict(assembly, self._encoder(assembly.recipe), examples, top, mortar, tolerance, progress)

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
        from brickwork import evaluation, outputs, predicting, sources

        predicting.check_options(1, tolerance)
        page = None if report is None else outputs.checked(report, ".html", ".htm")
        assembly = self._assembly()
        examples = sources.read_labelled(source, None, only, prefix, testing=True)
        answers = predicting.predict(assembly, self._encoder(assembly.recipe), examples, 5, mortar, tolerance, progress)
        trials = evaluation.collect(assembly, examples, answers, strict)
        result = evaluation.summarise(assembly.labels, trials)
        if page:
            from brickwork.report import render

            outputs.write(page, render(self.path.absolute().name, result, trials))
        return result

    def encode(self, source: Any) -> np.ndarray:
        """The encoder's vectors, one row for each image. An unreadable image raises."""
        from brickwork import sources
        from brickwork.encoders.encoder import Encoded

        if not (examples := sources.read_unlabelled(source)):
            raise BrickworkError("The source holds no images. Give at least one.")
        encoder = self._encoder(self._store.summaries().sound().recipe, examples)
        encoded = Encoded.join(encoder.encode(examples), len(examples))
        if encoded.failures:
            raise BrickworkError(str(next(iter(encoded.failures.values()))))
        return encoded.vectors.numpy()

    def remove(self, *labels: object, files: Sequence[str] = ()) -> list[str]:
        """Deletes labels, and brick `files` by name. Returns those removed; an absent one only warns."""
        return self._store.remove(labels, files)

    def rename(self, old: object, new: object) -> None:
        self._store.rename(old, new)

    def assemble(
        self,
        *others: StrPath | Model,
        only: Iterable[object] | None = None,
        prefix: str = "",
        replace: bool = False,
        combine: bool = False,
    ) -> Outcome:
        """Copies in the bricks of other models, or brick files."""
        from brickwork import merging

        paths = [other.path if isinstance(other, Model) else user_path(other) for other in others]
        return merging.assemble(self._store, merging.read_offers(paths, only, prefix), replace, combine)

    def export(self, file: StrPath, *, mortar: bool = True, tolerance: float = 1.0) -> None:
        """Writes one ONNX file, after checking that it agrees with this model."""
        require_extra("export", "Exporting to ONNX", "onnx", "onnxruntime", "onnxscript")
        from brickwork import export, outputs, predicting

        predicting.check_options(1, tolerance)
        path = outputs.checked(file, ".onnx")
        outputs.write(path, export.to_onnx(self._assembly().bricks, self._encoder_name or None, mortar, tolerance))

    def _assembly(self) -> Assembly:
        from brickwork import compute
        from brickwork.assembly import Assembly

        self._store.require_folder()
        with self._refreshing:
            bricks = list(self._store.bricks().sound().files.values())
            if not bricks:
                raise Conflict(f"{self.path} has no labels yet. Teach it some: {command('learn', self.path, 'SOURCE')}")
            if self._assembled is None or self._assembled.bricks != bricks:
                self._assembled = Assembly(bricks, compute.exact_device(compute.choose_device(self._device)))
            return self._assembled

    def _encoder(self, recipe: Recipe | None, examples: Sequence[Example] = (), gradient: bool = False) -> Encoder:
        from brickwork import compute
        from brickwork.encoders import loading

        if recipe and (loaded := self._loaded) and loaded.identity == recipe.encoder:
            return loaded
        name, device = self._encoder_name or None, compute.choose_device(self._device)
        if recipe:
            self._loaded = loaded = loading.load_recorded(recipe.encoder, name, self._fit, device)
            return loaded
        if name and (name == "pixels") != gradient:
            raise BrickworkError("Gradient bricks and the encoder pixels go only with each other. Leave --encoder out.")
        return loading.load_named("pixels" if gradient else name or loading.suggest(examples), self._fit, device)

    def _gradient_settings(
        self, recipe: Recipe | None, method: str | None, asked: Mapping[str, Any]
    ) -> GradientSettings | None:
        """What was asked for, with the gaps filled from the model's own bricks."""
        if method not in (None, CLOSED_FORM, GRADIENT):
            raise BrickworkError(f"There is no method {method!r}. Give closed-form or gradient.")
        gradient = None
        if (method or (recipe and recipe.kind)) == GRADIENT:
            current = asdict((recipe and recipe.gradient) or GradientSettings())
            if unknown := asked.keys() - current.keys():
                raise BrickworkError(f"There is no setting {min(unknown)!r}. Choose from {', '.join(current)}.")
            gradient = GradientSettings(**{**current, **asked})
        elif asked:
            raise BrickworkError(f"{', '.join(asked)}: only gradient bricks have settings. Add --method gradient.")
        if recipe:
            advice = "Leave those options out, or learn into a new model folder."
            if recipe.kind != (method or recipe.kind):
                raise BrickworkError(
                    f"{self.path} has {recipe.kind} bricks, and {method} ones do not mix with them. {advice}"
                )
            recipe.require_same(Recipe(recipe.encoder, gradient), str(self.path), "this run", advice)
        return gradient
