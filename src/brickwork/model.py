"""What Python users hold. Heavy modules load on first use, so that listing a model stays quick."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from brickwork.base import (
    BrickworkError,
    Conflict,
    NamedBytes,
    SkipLog,
    Skipped,
    all_read,
    bad_option,
    command,
    contradiction,
    labels,
    option,
    outputs,
    report,
    require_extra,
    user_path,
)
from brickwork.base.notices import with_warnings
from brickwork.base.waivers import Anyway, waiving
from brickwork.learning.choice import EncoderChoice
from brickwork.learning.correcting import managing
from brickwork.storage.past import history
from brickwork.storage.reading import listing
from brickwork.storage.reading.folder import Folder, Scan, require_model
from brickwork.tasks.asking import Asking, StrPath

if TYPE_CHECKING:
    import numpy as np
    from distributed import Client

    from brickwork.base.progress import Progress
    from brickwork.bricks.brick import Brick
    from brickwork.learning.calibration import Calibrated
    from brickwork.learning.changes import Outcome
    from brickwork.learning.correcting.examples import Taught
    from brickwork.learning.correcting.managing import Removed, Renamed
    from brickwork.learning.measures import Measures
    from brickwork.learning.sharing.differences import Difference
    from brickwork.learning.sharing.manifests import Manifest
    from brickwork.learning.sharing.offers import Offer
    from brickwork.learning.sharing.sync import Synced
    from brickwork.sources import Example
    from brickwork.storage.past.history import Step
    from brickwork.storage.reading.listing import Listing
    from brickwork.tasks.finding.evaluation import FindEvaluation
    from brickwork.tasks.frozen import FrozenModel
    from brickwork.tasks.inspecting.evaluation import FlawEvaluation
    from brickwork.tasks.naming.checking import Check
    from brickwork.tasks.naming.doubts import Doubt, Doubts
    from brickwork.tasks.naming.evaluation import Evaluation
    from brickwork.tasks.predictor import Predictor
    from brickwork.tasks.sorting.answers import Sorted
    from brickwork.tasks.sorting.piles import Pile


class Model(Asking):
    """A folder of bricks. It is safe to share between threads, and sees changes made by other processes.

    A call that is refused raises a `BrickworkError`, and changes nothing.

    Args:
        path: The folder. The first change makes it.
        encoder: How a new model sees images: a name, or a folder of weights. The default follows the images.
            An existing model keeps its own, and `encoder` then only says where the weights lie.
        fit: How a new model makes images square: "stretch", "pad" or "crop".
        device: A PyTorch device, such as "cuda". The default is a GPU if there is one.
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

    # Looking

    @property
    def labels(self) -> list[str]:
        """The labels, in natural order."""
        return [label for label in self._folder.summaries().sound().file_of if label != labels.BACKGROUND]

    @property
    def version(self) -> str:
        """A short hash of the bricks and the calibration. Equal versions give equal answers."""
        return self._folder.summaries().sound().version

    def describe(self, *, deep: bool = False, must_exist: bool = False) -> Listing:
        """The labels and settings, and any damage. Every checksum is verified.

        Args:
            deep: Whether to check every brick's numbers too.
            must_exist: Whether a missing folder raises. Otherwise it is a model with no labels.
        """
        if must_exist:
            require_model(self.path)
        return listing.describe(self._folder.bricks() if deep else self._folder.verified(), self.path)

    def examples(self, *wanted: Any) -> list[Taught]:
        """What the model was taught.

        Args:
            wanted: Labels, to list their examples, or images, to find the labels that hold them. The default is all.
        """
        from brickwork.learning.correcting import examples

        return examples.listed(self._folder, wanted)

    def doubts(self, label: object) -> list[Doubt]:
        """The examples of `label`, the most doubtful first, as `check` judges them."""
        return self._doubts.ranked(labels.normalise(label))

    def measures(self) -> Measures:
        """How well the model expects to do, from the examples that it held out."""
        from brickwork.learning import measures

        return measures.of(self._folder)

    def boxes(self, picture: Any) -> list[Taught] | None:
        """The boxes that were taught on `picture`, whatever its file was called. None if it was never taught."""
        from brickwork.learning.correcting import examples

        return examples.boxes_on(self._folder, picture)

    def thumbnail(self, label: object, id: str | None = None) -> bytes:
        """The JPEG kept of the example `id` of `label`, or of its first. Raises `NotFound` if none is kept."""
        from brickwork.learning.correcting import examples

        return examples.thumbnail(self._folder, labels.normalise(label), id)

    def log(self, after: int = 0) -> list[Step]:
        """The steps of the history, the latest last. `after` leaves out those up to that step."""
        require_model(self.path)
        return history.steps(self.path, after)

    def diff(self, other: StrPath | Model, *, token: str | None = None) -> Difference:
        """How this model differs from `other`: a model, its folder, or a server's address with its `token`."""
        from brickwork.learning.sharing import differences, others

        ours = others.read_model(self._folder, self.path, None, with_albums=False)
        return differences.diff(ours, others.read_model(self._folder, _place_of(other), token, with_albums=False))

    def manifest(self, have: Collection[str] = ()) -> Manifest:
        """The model in brief, for another machine to sync by. `have` holds digests of the records that it has."""
        from brickwork.learning.sharing import manifests

        return manifests.manifest(self._folder, have)

    def album(self, label: object) -> bytes:
        """The album of `label`, as a file."""
        from brickwork.learning.sharing import manifests

        return manifests.album_bytes(self._folder, labels.normalise(label))

    def offer(self, brick: NamedBytes) -> Offer:
        """What the file `brick` holds, and the ways in which `assemble` could take it in. It changes nothing."""
        from brickwork.learning.sharing import offers

        return offers.weigh(self._folder, brick)

    # Changing

    @with_warnings
    def learn(
        self,
        source: Any = None,
        label: object = None,
        *,
        words: str | Sequence[str] = (),
        by_name: bool = False,
        find: bool = False,
        flaw: object = None,
        only: Iterable[object] | None = None,
        prefix: str = "",
        labels_from: StrPath | Model | None = None,
        replace: bool = False,
        move: bool = False,
        again: bool = False,
        anyway: Anyway = False,
        album: bool | None = None,
        thumbnails: bool | None = None,
        dry_run: bool = False,
        step: int | None = None,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        strict: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> Outcome:
        """Adds labels, or teaches known ones the examples that are new to them.

        Args:
            source: Labelled images: a path, a table or (image, label) pairs. With `label`, any images.
            label: Learns every image as this label.
            words: Descriptions of `label`, which are learned as examples are. It then needs no image.
            by_name: Learns each label's own name as such words.
            find: Also teaches where each label lies, from a source of boxes. The model goes on doing so.
            flaw: In an inspection model, learns the images as this kind of flaw of the part `label`.
            only: The labels to take from the source. The default is all.
            prefix: Text to put before each label.
            labels_from: Another model. Learns the source's images that it holds, under its labels, and no others.
            replace: Makes each label of the source hold exactly the source's examples.
            move: Also takes these images out of any other label.
            again: Also teaches what was forgotten, moved or removed. It warns of each correction that it reverses.
            anyway: True waives the refusal that the call gives without it. A list of codes waives each of those.
            album: Whether the model keeps albums from now on. None leaves that as it is.
            thumbnails: Whether albums keep a small picture of each example from now on.
            dry_run: Says what would change, and changes nothing.
            step: An earlier outcome's step, to add to while it is the latest in the history.
            method: For a new model, the kind of brick: "closed-form", "patches" or "gradient".
            settings: That kind's settings, such as {"detail": 2048}, which also goes with `find`.
            strict: Whether an unreadable image raises. Otherwise it is skipped.
            client: A Dask client, or its scheduler's address, whose workers do the encoding.
            progress: Called with the number of images done, and their total.
        """
        from brickwork.learning.configure import Keeping
        from brickwork.learning.teaching import teach
        from brickwork.learning.teaching.executors import executor_for
        from brickwork.learning.teaching.request import Request

        request = Request(
            source=source,
            label=label,
            words=[words] if isinstance(words, str) else list(words),
            by_name=by_name,
            find=find,
            flaw=flaw,
            only=only if only is None or isinstance(only, str) else list(only),
            prefix=prefix,
            labels_from=None if labels_from is None else Folder(user_path(_place_of(labels_from))),
            replace=replace,
            move=move,
            again=again,
            keeping=Keeping(album, thumbnails),
            dry_run=dry_run,
            step=step,
            method=method,
            settings=dict(settings or {}),
            strict=strict,
            progress=progress,
            review=self._recount,
        )
        with waiving(anyway), executor_for(client, self._choice.device) as executor:
            return teach.learn(self._folder, self._choice, executor, request)

    @with_warnings
    def forget(self, *examples: Any, label: object = None, erase: bool = False, dry_run: bool = False) -> Outcome:
        """Takes examples out, as if they had never been taught.

        Args:
            examples: Each is an image, a recorded name or an id.
            label: Takes them out of this label alone.
            erase: Also takes them out of the history, for good.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.correcting import forget

        return forget.forget(self._folder, examples, None if label is None else labels.normalise(label), erase, dry_run)

    @with_warnings
    def move(self, *examples: Any, to: object, anyway: Anyway = False, dry_run: bool = False) -> Outcome:
        """Moves examples that the model holds to another label, by their stored vectors.

        Args:
            examples: Each is an image, a recorded name or an id.
            to: The label, old or new, that is to hold them.
            anyway: Goes on even if that label would grow too large to keep its album.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.correcting import forget

        with waiving(anyway):
            return forget.move(self._folder, examples, labels.normalise(to), dry_run)

    @with_warnings
    def remove(self, *labels: object, files: Sequence[str] = (), erase: bool = False, dry_run: bool = False) -> Removed:
        """Removes labels exactly. One that is absent only warns.

        Args:
            labels: The labels to remove.
            files: Brick files to delete by name, even if they cannot be read.
            erase: Also takes them out of the history, for good.
            dry_run: Says what would change, and changes nothing.
        """
        return managing.remove(self._folder, labels, files, erase, dry_run)

    @with_warnings
    def rename(
        self, old: object, new: object, *, combine: bool = False, anyway: Anyway = False, dry_run: bool = False
    ) -> Renamed:
        """Gives the label `old` the name `new`. That must be free, unless `combine` asks to join the two.

        `anyway` and `dry_run` are as for `move`.
        """
        with waiving(anyway):
            return managing.rename(self._folder, labels.normalise(old), labels.normalise(new), combine, dry_run)

    @with_warnings
    def assemble(
        self,
        *others: StrPath | Model | NamedBytes | Iterable[StrPath | Model | NamedBytes],
        only: Iterable[object] | None = None,
        prefix: str = "",
        replace: bool = False,
        combine: bool = False,
        mirror: bool = False,
        erase: bool = False,
        again: bool = False,
        anyway: Anyway = False,
        token: str | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Copies in bricks that were learned elsewhere. Without `replace` or `mirror`, it takes nothing away.

        Args:
            others: Models, their folders, brick files or the addresses of servers, one by one or in lists.
            only: The labels to take. The default is all.
            prefix: Text to put before each label.
            replace: For a label on both sides, takes theirs.
            combine: For a label on both sides, pools the two.
            mirror: Makes this model equal the one other, removals and settings included.
            erase: For a mirror: also erases for good what the other model has erased.
            again: Also takes what was forgotten, moved or removed here.
            anyway: Goes on where it would otherwise refuse, such as a mirror that drops what only this model has.
            token: The servers' token, if it is not in their addresses or in BRICKWORK_TOKEN.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.sharing import assemble
        from brickwork.learning.sharing import mirror as mirroring
        from brickwork.learning.sharing import others as reading

        given = list(_flattened(others))
        if mirror:
            if len(given) != 1 or isinstance(given[0], NamedBytes) or only is not None or prefix or replace or combine:
                message = (
                    "A mirror is a whole copy of one model. Give one folder or address, and no other choice of labels."
                )
                raise bad_option("mirror", message)
            with waiving(anyway):
                return mirroring.mirror(self._folder, reading.read_model(self._folder, given[0], token), erase, dry_run)
        if erase:
            message = f"Assembling takes nothing away. Leave {option('erase', True)} out, or use `sync` or a mirror."
            raise bad_option("erase", message)
        options = assemble.Options(
            only=only, prefix=prefix, replace=replace, combine=combine, again=again, dry_run=dry_run
        )
        with waiving(anyway):
            return assemble.assemble(self._folder, [reading.read(self._folder, one, token) for one in given], options)

    @with_warnings
    def sync(
        self,
        other: StrPath | Model,
        *,
        erase: bool = False,
        anyway: Anyway = False,
        token: str | None = None,
        dry_run: bool = False,
    ) -> Synced:
        """Takes the lessons and the decisions of another copy of this model. The other is not changed.

        Args:
            other: A model, its folder, or a server's address.
            erase: Also erases for good what the other model has erased. Otherwise that is only taken out.
            anyway: Goes on even if a label would grow too large to keep its album.
            token: The server's token, if it is not in its address or in BRICKWORK_TOKEN.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.sharing import others, sync

        with waiving(anyway):
            return sync.sync(self._folder, others.read_model(self._folder, _place_of(other), token), erase, dry_run)

    @with_warnings
    def configure(
        self,
        *,
        album: bool | None = None,
        thumbnails: bool | None = None,
        anyway: Anyway = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Sets what the model keeps from now on. Turning something off also takes out what there is of it.

        Args:
            album: Whether to keep each example's name and vector, to forget and move it by. None leaves it as it is.
            thumbnails: Whether to keep a small picture of each example. True also turns albums on.
            anyway: Needed to turn albums off in a model that has some.
            dry_run: Changes nothing.
        """
        from brickwork.learning import configure

        with waiving(anyway):
            return configure.configure(self._folder, configure.Keeping(album, thumbnails), dry_run)

    @with_warnings
    def calibrate(
        self,
        source: Any,
        keep: float = 0.95,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        strict: bool = False,
        anyway: Anyway = False,
        progress: Progress | None = None,
    ) -> Calibrated:
        """Sets and stores how readily images are called unknown or, in an inspection model, flawed.

        Args:
            source: Labelled images that the model has not learned from.
            keep: The share of known images, or of good parts, that is to pass.
            only: The labels to take from the source. The default is all.
            prefix: Text to put before each label.
            strict: Whether an unreadable image raises. Otherwise it is skipped.
            anyway: Takes a part's pictures as good, even where most of them are now flawed.
            progress: Called with the number of images done, and their total.
        """
        if not 0 < keep < 1:
            raise bad_option("keep", f"keep is {keep}. Give a share between 0 and 1, such as 0.95.")
        from brickwork.learning import calibration
        from brickwork.tasks.frozen import Testing

        task = self._testing()
        examples = task.read_tests(source, only, prefix, calibrating=True)
        model = self._frozen()
        with waiving(anyway):
            drawn, result = task.calibrate(model, examples, Testing(strict=strict, progress=progress, keep=keep))
        return calibration.store(self._folder, model.version, drawn, result)

    @with_warnings
    def undo(
        self, to: int | None = None, *, step: int | None = None, label: object = None, dry_run: bool = False
    ) -> Outcome:
        """Takes back the latest step that still stands.

        Args:
            to: Returns instead to the model as it was after this step.
            step: Instead takes back this one step, and leaves all later work as it is.
            label: Instead brings back this one removed label, and leaves all later work as it is.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.correcting import taking_back, undo

        given = [name for name, value in (("to", to), ("step", step), ("label", label)) if value is not None]
        if len(given) > 1:
            raise contradiction(*given[:2])
        if step is not None:
            return taking_back.take_back(self._folder, step, dry_run)
        if label is not None:
            return undo.bring_back(self._folder, labels.normalise(label), dry_run)
        return undo.undo(self._folder, to, dry_run)

    @with_warnings
    def mend(self, file: str, copy: NamedBytes) -> Outcome:
        """Puts a good `copy` in the place of a brick `file` that is at fault, as a step of the history."""
        from brickwork.learning.correcting import mending

        return mending.mend(self._folder, file, copy)

    # Asking

    def sort(
        self,
        source: Any,
        *,
        into: StrPath | None = None,
        groups: int | None = None,
        suggest: int = 0,
        tolerance: float | None = None,
        every: float | None = None,
        anyway: Anyway = False,
        strict: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> list[Sorted | Skipped]:
        """Answers each image as sure, unsure or unknown, and groups the unknown ones.

        Args:
            source: The images.
            into: A folder that gets a copy of each image, in a folder for its label or group.
            groups: How many groups the unknown images form. The default is to choose.
            suggest: Marks this many images as those most worth labelling.
            tolerance: Lower flags more images as unknown. The default is the calibrated one, or else 1.
            every: The seconds between the frames of a clip that are looked at. The default is 1.
            anyway: Copies into a folder even if it holds images that `sort` did not put there.
            strict: Whether an unreadable image raises. Otherwise its row is a `Skipped`.
            client: A Dask client, or its scheduler's address, whose workers do the encoding.
            progress: Called with the number of images done, and their total.
        """
        from brickwork.tasks.sorting import piles

        self._require_labels()
        with waiving(anyway):
            feed = piles.read(source, into, groups, every, suggest)
        with feed.on_cluster(client, self._choice.device) as feed:
            pile = piles.by_model(feed, self._frozen(), tolerance, progress)
        return piles.finish(pile, into, groups, suggest, strict)

    def pile(self, source: Any, tolerance: float | None = None) -> Pile:
        """Answers each image as `sort` does, and keeps the vectors of the unknown ones for grouping.

        It serves a pile that comes in parts. With no labels yet, every image is unknown. `source` and `tolerance` are
        as for `sort`.
        """
        from brickwork.tasks.sorting import piles

        feed = piles.read(source)
        if self.labels:
            return piles.by_model(feed, self._frozen(), tolerance, None)
        return piles.all_unknown(feed, self._choice.load(None, feed.first_pictures()))

    def encode(self, source: Any) -> np.ndarray:
        """The encoder's output for each image of `source`. An unreadable image raises.

        That is a float32 array with a row for each image. An inspection model gives an array of objects, each of which
        is a picture's float32 grid: rows × columns × values.
        """
        import numpy as np

        from brickwork import sources
        from brickwork.sources.moving import clips

        examples = list(clips.sampled(sources.read_unlabelled(source), clips.EVERY))
        if not examples:
            raise BrickworkError("no_images", "The source holds no images. Give at least one.")
        encoder = self._choice.load(self._folder.summaries().sound().recipe, examples)
        pictures = all_read(encoder.encode(examples))
        skips = SkipLog()
        for example, picture in zip(examples, pictures, strict=True):
            skips.remark(example.name, picture.remarks)
        skips.finish(anything_read=True)
        if encoder.identity.detail:
            return np.fromiter((picture.grid for picture in pictures), object)
        return np.array([picture.vector for picture in pictures])

    def predictor(self) -> Predictor:
        """The model as it is now, which later changes do not touch."""
        from brickwork.bricks.assembly import Assembly
        from brickwork.tasks.frozen import FrozenModel
        from brickwork.tasks.predictor import Predictor

        with self._refreshing:
            scan = self._scan_with_labels()
            cautions = scan.cautions(self.path)
            old = self._predictor._frozen() if self._predictor else None
            if self._predictor and old and old.version == scan.version and old.cautions == cautions:
                return self._predictor
            assembly = Assembly(scan.files.values(), old.assembly if old else None, self._folder.memory(scan))
            encoder, device = self._choice.load(assembly.recipe), self._choice.device
            self._predictor = Predictor(
                FrozenModel(
                    encoder, assembly, scan.version, self.path, str(scan.task), scan.calibration, cautions, device
                )
            )
            for caution in cautions:
                report(caution)
            return self._predictor

    # Measuring

    @with_warnings
    def evaluate(
        self,
        source: Any,
        *,
        find: bool = False,
        only: Iterable[object] | None = None,
        prefix: str = "",
        mortar: bool = True,
        tolerance: float | None = None,
        strict: bool = False,
        report: StrPath | None = None,
        progress: Progress | None = None,
    ) -> Evaluation | FlawEvaluation | FindEvaluation:
        """Scores the model on labelled images. For an inspection model, it returns a `FlawEvaluation`.

        Args:
            source: Labelled images that the model has not learned from.
            find: Scores `find` on the whole pictures of a source of boxes, and returns a `FindEvaluation`.
            only: The labels to take from the source. The default is all.
            prefix: Text to put before each label.
            mortar: False uses the paper's strict rule, in which no label can move another's distance.
            tolerance: Lower flags more images as unknown. The default is the calibrated one, or else 1.
            strict: Whether an unreadable image raises. Otherwise it is skipped.
            report: An HTML file to write, which shows the mistakes.
            progress: Called with the number of images done, and their total.
        """
        from brickwork.tasks.finding.search import require_finder
        from brickwork.tasks.frozen import Testing

        page = None if report is None else outputs.checked(report, ".html", ".htm")
        scan = self._scan_with_labels()
        if find and scan.recipe:
            require_finder(self.path, scan.task, scan.recipe)
        task = self._testing()
        examples = task.read_tests(source, only, prefix, calibrating=False)
        testing = Testing(find=find, mortar=mortar, tolerance=tolerance, strict=strict, report=page, progress=progress)
        return task.evaluate(self._frozen(), examples, testing)

    @with_warnings
    def check(self, *, only: Iterable[object] | None = None) -> Check:
        """Finds the examples that look mislabelled, from the albums alone. `only` limits it to some labels."""
        from brickwork.tasks.naming import checking

        return checking.check_albums(self._folder, only)

    def export(
        self, file: StrPath, *, mortar: bool = True, tolerance: float | None = None, crops: bool = False
    ) -> None:
        """Writes one ONNX file, after trying it in ONNX Runtime.

        Args:
            file: Where to write it. The name must end in .onnx.
            mortar: False uses the paper's strict rule, which makes a smaller file.
            tolerance: Lower flags more images as unknown. The default is the calibrated one, or else 1.
            crops: For a model that finds: writes a file that names crops, in place of one that finds.
        """
        require_extra("export", "Exporting to ONNX", "onnxruntime")
        from brickwork.tasks import export

        path = outputs.checked(file, ".onnx")
        model = self._frozen()
        if model.task == "finding" and not crops:
            if not mortar or tolerance is not None:
                message = f"A file that finds has no mortar or tolerance. To name crops, add {option('crops', True)}."
                raise BrickworkError("options_clash", message, options=["mortar", "tolerance"])
            return outputs.write(path, export.to_onnx_that_finds(model))
        exact = dataclasses.replace(model, encoder=self._choice.load_exact(model.assembly.recipe))
        outputs.write(path, export.to_onnx(exact, model.question(1, mortar, tolerance)))

    @functools.cached_property
    def _doubts(self) -> Doubts:
        from brickwork.tasks.naming.doubts import Doubts

        return Doubts(self._folder)

    def _recount(self, taught: list[Example]) -> None:
        from brickwork.tasks.finding import recounting

        if self._folder.summaries().task == "finding":
            recounting.recount(self._frozen(), taught)

    def _frozen(self) -> FrozenModel:
        return self.predictor()._frozen()

    def _require_labels(self) -> None:
        self._scan_with_labels()

    def _testing(self) -> ModuleType:
        """The module with which this model's task reads tests, evaluates and calibrates."""
        return importlib.import_module(f"brickwork.tasks.{self._scan_with_labels().task}.testing")

    def _scan_with_labels(self) -> Scan[Brick]:
        require_model(self.path)
        scan = self._folder.bricks().sound()
        if all(brick.header.role for brick in scan.files.values()):
            message = f"{self.path} has no labels yet. Teach it some: {command('learn', self.path, 'SOURCE')}"
            raise Conflict("no_labels", message, model=self.path)
        return scan


def _place_of(other: StrPath | Model) -> str | Path:
    """An address stays text."""
    if isinstance(other, Model):
        return other.path
    return other if isinstance(other, str) else Path(other)


def _flattened(others: Iterable[Any]) -> Iterator[str | Path | NamedBytes]:
    for other in others:
        if isinstance(other, NamedBytes):
            yield other
        elif isinstance(other, str | os.PathLike | Model):
            yield _place_of(other)
        elif isinstance(other, Iterable) and not isinstance(other, bytes):
            yield from _flattened(other)
        else:
            raise BrickworkError(
                "not_a_source", f"{other!r:.60} is not a model. Give a Model, a folder or a brick file."
            )
