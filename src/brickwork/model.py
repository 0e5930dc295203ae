"""What Python users hold. Heavy modules load on first use, so that listing a model stays quick."""

from __future__ import annotations

import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brickwork import tasks
from brickwork.base import labels, outputs
from brickwork.base.advice import command, option, require_extra
from brickwork.base.errors import BrickworkError, Conflict, Skipped
from brickwork.base.named import NamedBytes
from brickwork.base.notices import report, with_warnings
from brickwork.base.paths import user_path
from brickwork.base.skipping import SkipLog
from brickwork.bricks.header import Recipe, choose_method
from brickwork.learning.choice import EncoderChoice
from brickwork.learning.correcting import managing
from brickwork.storage.past import history
from brickwork.storage.reading import listing
from brickwork.storage.reading.folder import Folder, Scan, require_model

if TYPE_CHECKING:
    import numpy as np
    from distributed import Client

    from brickwork.base.progress import Progress
    from brickwork.bricks.assembly import Prediction
    from brickwork.bricks.brick import Brick
    from brickwork.learning.calibration import Calibrated
    from brickwork.learning.changes import Outcome
    from brickwork.learning.correcting.examples import Taught
    from brickwork.learning.correcting.managing import Removed, Renamed
    from brickwork.learning.sharing.manifests import Manifest
    from brickwork.learning.sharing.offers import Offer
    from brickwork.learning.teaching.study import Executor
    from brickwork.storage.past.history import Step
    from brickwork.storage.reading.listing import Difference, Listing
    from brickwork.tasks.feed import ImageFeed
    from brickwork.tasks.finding.evaluation import FindEvaluation
    from brickwork.tasks.finding.search import Found
    from brickwork.tasks.inspecting.evaluation import FlawEvaluation
    from brickwork.tasks.inspecting.inspection import Inspection
    from brickwork.tasks.naming.checking import Check
    from brickwork.tasks.naming.doubts import Doubt, Doubts
    from brickwork.tasks.naming.evaluation import Evaluation
    from brickwork.tasks.predictor import Predictor
    from brickwork.tasks.rows import Answering, Row
    from brickwork.tasks.sorting.answers import Sorted
    from brickwork.tasks.sorting.piles import Pile

StrPath = str | os.PathLike[str]


class Model:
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
        from brickwork.learning.sharing import others

        ours = others.read_model(self._folder, self.path, None, with_albums=False)
        return listing.diff(ours, others.read_model(self._folder, _place_of(other), token, with_albums=False))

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
        source: Any,
        label: object = None,
        *,
        find: bool = False,
        flaw: object = None,
        only: Iterable[object] | None = None,
        prefix: str = "",
        labels_from: StrPath | Model | None = None,
        replace: bool = False,
        move: bool = False,
        again: bool = False,
        anyway: bool = False,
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
            find: Also teaches where each label lies, from a source of boxes. The model goes on doing so.
            flaw: In an inspection model, learns the images as this kind of flaw of the part `label`.
            only: The labels to take from the source. The default is all.
            prefix: Text to put before each label.
            labels_from: Another model. Learns the source's images that it holds, under its labels, and no others.
            replace: Makes each label of the source hold exactly the source's examples.
            move: Also takes these images out of any other label.
            again: Also teaches what was forgotten, moved, removed or undone, as `label` and `only` do.
            anyway: Goes on where it would otherwise refuse, and also learns blank pictures.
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
        from brickwork import sources
        from brickwork.learning.configure import Keeping
        from brickwork.learning.correcting import lookup
        from brickwork.learning.teaching import parts, relabelling, scenes, study, teach
        from brickwork.learning.teaching.admission import Intent
        from brickwork.learning.teaching.recorded_names import RecordedNames

        teacher = None if labels_from is None else Folder(user_path(_place_of(labels_from)))
        if teacher and label is not None:
            message = f"{option('label')} and {option('labels_from')} contradict each other. Give one of them."
            raise BrickworkError("options_clash", message, options=["label", "labels_from"])
        is_plain_move = move and label is not None and flaw is None and not (prefix or replace)
        if is_plain_move and (recorded := lookup.only_recorded(self._folder, source)):
            return self.move(*recorded, to=label, anyway=anyway, dry_run=dry_run)
        scan = self._folder.summaries().sound()
        recipe, settings = scan.recipe, dict(settings or {})
        find_detail = scenes.detail_for(scan.find_detail, find, settings)
        chosen_method = choose_method(recipe, method, settings, str(self.path))
        if find_detail and not chosen_method.can_find:
            message = (
                f"{chosen_method.name} bricks cannot find objects. Learn into a new model, with no {option('method')}."
            )
            raise BrickworkError("options_clash", message, options=["find", "method"])
        inspects = chosen_method.task == "inspecting"
        if flaw is not None and not (inspects and recipe):
            message = f"Flaws are taught to a part. First learn its good pictures, with {option('method', 'patches')}."
            raise BrickworkError("bad_option", message, option="flaw")
        teach.require_model_folder(self._folder, anyway)
        keeping = Keeping(album, thumbnails)
        keeping.require_albums_kept(self._folder, anyway)
        is_named = again or label is not None or only is not None
        options = teach.Options(
            intent=Intent(is_named=is_named, move=move, replace=replace, has_prefix=bool(prefix)),
            find_detail=find_detail,
            anyway=anyway,
            names=RecordedNames(source),
            strict=strict,
            dry_run=dry_run,
            keeping=keeping,
            teacher=teacher,
            device=self._choice.device,
            progress=progress,
            step=step,
        )
        with study.executor_for(client, self._choice.device) as executor:
            if teacher:
                examples = relabelling.as_held_by(teacher, source, only, prefix, anyway)
            elif inspects:
                examples = parts.read(source, label, flaw, only, prefix, anyway)
            else:
                examples = sources.read_labelled(source, label, only, prefix, anyway=anyway, finding=bool(find_detail))
            if find and not scan.find_detail:
                scenes.require_boxes(examples)
            encoder = self._choice.load(recipe, examples, chosen_method)
            return teach.teach(
                self._folder, Recipe(encoder.identity, chosen_method), encoder, examples, executor, options
            )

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
    def move(self, *examples: Any, to: object, anyway: bool = False, dry_run: bool = False) -> Outcome:
        """Moves examples that the model holds to another label, by their stored vectors.

        Args:
            examples: Each is an image, a recorded name or an id.
            to: The label, old or new, that is to hold them.
            anyway: Goes on even if that label would grow too large to keep its album.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.correcting import forget

        return forget.move(self._folder, examples, labels.normalise(to), anyway, dry_run)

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
    def rename(self, old: object, new: object, *, dry_run: bool = False) -> Renamed:
        """Gives the label `old` the name `new`, which must be free. `dry_run` changes nothing."""
        return managing.rename(self._folder, labels.normalise(old), labels.normalise(new), dry_run)

    @with_warnings
    def assemble(
        self,
        *others: StrPath | Model | NamedBytes | Iterable[StrPath | Model | NamedBytes],
        only: Iterable[object] | None = None,
        prefix: str = "",
        replace: bool = False,
        combine: bool = False,
        mirror: bool = False,
        again: bool = False,
        anyway: bool = False,
        token: str | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Copies in bricks that were learned elsewhere.

        Args:
            others: Models, their folders, brick files or the addresses of servers, one by one or in lists.
            only: The labels to take. The default is all.
            prefix: Text to put before each label.
            replace: For a label on both sides, takes theirs.
            combine: For a label on both sides, pools the two.
            mirror: Makes this model equal the one other, removals and settings included.
            again: Also takes what was forgotten, moved, removed or undone here, as `only` or a brick file does.
            anyway: Goes on where it would otherwise refuse, such as a mirror that drops what only this model has.
            token: The servers' token, if it is not in their addresses or in BRICKWORK_TOKEN.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.sharing import assemble
        from brickwork.learning.sharing import mirror as mirroring
        from brickwork.learning.sharing import others as reading

        given = list(_flattened(others))
        if not mirror:
            options = assemble.Options(
                only=only, prefix=prefix, replace=replace, combine=combine, again=again, anyway=anyway, dry_run=dry_run
            )
            return assemble.assemble(
                self._folder, [reading.read(self._folder, other, token) for other in given], options
            )
        if len(given) != 1 or isinstance(given[0], NamedBytes) or only is not None or prefix or replace or combine:
            message = (
                "A mirror is a whole copy of one model. Give one folder or address, and no other choice of labels."
            )
            raise BrickworkError("bad_option", message, option="mirror")
        return mirroring.mirror(self._folder, reading.read_model(self._folder, given[0], token), anyway, dry_run)

    @with_warnings
    def configure(
        self, *, album: bool | None = None, thumbnails: bool | None = None, anyway: bool = False, dry_run: bool = False
    ) -> Outcome:
        """Sets what the model keeps from now on. Turning something off also takes out what there is of it.

        Args:
            album: Whether to keep each example's name and vector, to forget and move it by. None leaves it as it is.
            thumbnails: Whether to keep a small picture of each example. True also turns albums on.
            anyway: Needed to turn albums off in a model that has some.
            dry_run: Changes nothing.
        """
        from brickwork.learning import configure

        return configure.configure(self._folder, configure.Keeping(album, thumbnails), anyway, dry_run)

    @with_warnings
    def calibrate(
        self,
        source: Any,
        keep: float = 0.95,
        *,
        only: Iterable[object] | None = None,
        prefix: str = "",
        strict: bool = False,
        anyway: bool = False,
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
            message = f"keep is {keep}. Give a share between 0 and 1, such as 0.95."
            raise BrickworkError("bad_option", message, option="keep")
        examples = self._predictor_type().read_tests(source, only, prefix, calibrating=True)
        return self.predictor().calibrate(self._folder, examples, keep, strict, anyway, progress)

    @with_warnings
    def undo(self, to: int | None = None, *, label: object = None, dry_run: bool = False) -> Outcome:
        """Takes back the latest step that still stands.

        Args:
            to: Returns instead to the model as it was after this step.
            label: Instead brings back this one removed label, and leaves all later work as it is.
            dry_run: Says what would change, and changes nothing.
        """
        from brickwork.learning.correcting import undo

        if label is None:
            return undo.undo(self._folder, to, dry_run)
        if to is not None:
            message = f"{option('to')} and {option('label')} contradict each other. Give one of them."
            raise BrickworkError("options_clash", message, options=["to", "label"])
        return undo.bring_back(self._folder, labels.normalise(label), dry_run)

    # Asking

    def predict(
        self,
        source: Any,
        *,
        top: int = 3,
        mortar: bool = True,
        tolerance: float | None = None,
        explain: bool = False,
        every: float | None = None,
    ) -> list[Prediction]:
        """One prediction for each image, in order. An unreadable image raises.

        Args:
            source: An image, a list of them, or any source of images.
            top: How many of the nearest labels to give.
            mortar: False uses the paper's strict rule, in which no label can move another's distance.
            tolerance: Lower flags more images as unknown. The default is the calibrated one, or else 1.
            explain: Adds the nearest taught examples of each label.
            every: The seconds between the frames of a clip that are looked at. The default is 1.
        """
        from brickwork.tasks.feed import ImageFeed
        from brickwork.tasks.rows import all_read

        feed = ImageFeed.of(source, every, whole=True)
        return all_read(self.predict_each(feed, top=top, mortar=mortar, tolerance=tolerance, explain=explain))

    def predict_each(
        self,
        source: Any,
        *,
        top: int = 3,
        mortar: bool = True,
        tolerance: float | None = None,
        explain: bool = False,
        every: float | None = None,
        watch: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        """Like `predict`, as a stream, with a `Skipped` in an unreadable image's place.

        `source`, `top`, `mortar`, `tolerance`, `explain` and `every` are as for `predict`. The source may also be a
        generator, a camera or, with `watch`, a folder whose files are answered as they arrive. Those take up changes to
        the model. `client` is a Dask client, or its scheduler's address, whose workers do the encoding. `progress` is
        called with the number of images done, and their total.
        """
        feed = self._feed(source, every, watch, client)
        return self._rows(
            feed, lambda predictor, _: predictor.naming(top, mortar, tolerance, explain), client, progress
        )

    def find(
        self,
        source: Any,
        *,
        min_score: float | None = None,
        draw: StrPath | None = None,
        coco: StrPath | None = None,
        every: float | None = None,
    ) -> list[Found]:
        """For each picture, its objects and how many there are of each label. An unreadable picture raises.

        Args:
            source: A picture, a list of them, or any source of images.
            min_score: The score from which an object counts. The default is the model's. 0 gives every candidate.
            draw: A folder that gets each picture with its boxes.
            coco: A COCO JSON file to write the boxes to.
            every: The seconds between the frames of a clip that are looked at. The default is 1.
        """
        from brickwork.tasks.feed import ImageFeed
        from brickwork.tasks.rows import all_read

        feed = ImageFeed.of(source, every, whole=True, finding=True)
        return all_read(self.find_each(feed, min_score=min_score, draw=draw, coco=coco))

    def find_each(
        self,
        source: Any,
        *,
        min_score: float | None = None,
        draw: StrPath | None = None,
        coco: StrPath | None = None,
        every: float | None = None,
        watch: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Found | Skipped]:
        """Like `find`, as a stream, with a `Skipped` in an unreadable picture's place.

        `source`, `min_score`, `draw`, `coco` and `every` are as for `find`, and `watch`, `client` and `progress` as for
        `predict_each`.
        """
        from brickwork.tasks.finding import coco as annotations

        file = None if coco is None else annotations.checked(coco)
        feed = self._feed(source, every, watch, client, finding=True)
        feed = feed if draw is None else feed.outside(draw)
        rows = self._rows(
            feed, lambda predictor, cluster: predictor.finding(min_score, draw, cluster), client, progress
        )
        return annotations.writing(rows, file, self.labels) if file else rows

    def inspect(self, source: Any, *, maps: StrPath | None = None, every: float | None = None) -> list[Inspection]:
        """For each picture: its part, whether it is flawed, and where. An unreadable picture raises.

        Args:
            source: A picture, a list of them, or any source of images.
            maps: A folder that gets each picture with its heat map.
            every: The seconds between the frames of a clip that are looked at. The default is 1.
        """
        from brickwork.tasks.feed import ImageFeed
        from brickwork.tasks.rows import all_read

        return all_read(self.inspect_each(ImageFeed.of(source, every, whole=True), maps=maps))

    def inspect_each(
        self,
        source: Any,
        *,
        maps: StrPath | None = None,
        every: float | None = None,
        watch: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Inspection | Skipped]:
        """Like `inspect`, as a stream, with a `Skipped` in an unreadable picture's place.

        `source`, `maps` and `every` are as for `inspect`, and `watch`, `client` and `progress` as for `predict_each`.
        """
        feed = self._feed(source, every, watch, client)
        feed = feed if maps is None else feed.outside(maps)
        return self._rows(feed, lambda predictor, _: predictor.inspecting(maps), client, progress)

    def sort(
        self,
        source: Any,
        *,
        into: StrPath | None = None,
        groups: int | None = None,
        tolerance: float | None = None,
        every: float | None = None,
        anyway: bool = False,
        strict: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> list[Sorted | Skipped]:
        """Answers each image as sure, unsure or unknown, and groups the unknown ones.

        Args:
            source: The images.
            into: A folder that gets a copy of each image, in a folder for its label or group.
            groups: How many groups the unknown images form. The default is to choose.
            tolerance: Lower flags more images as unknown. The default is the calibrated one, or else 1.
            every: The seconds between the frames of a clip that are looked at. The default is 1.
            anyway: Copies into a folder even if it holds images that `sort` did not put there.
            strict: Whether an unreadable image raises. Otherwise its row is a `Skipped`.
            client: A Dask client, or its scheduler's address, whose workers do the encoding.
            progress: Called with the number of images done, and their total.
        """
        from brickwork.tasks.sorting import piles

        self._scan_with_labels()
        feed = piles.read(source, into, groups, anyway, every)
        with feed.on_cluster(client, self._choice.device) as feed:
            pile = self.predictor().pile(feed, tolerance, progress)
        return piles.finish(feed, pile, into, groups, strict)

    def pile(self, source: Any, tolerance: float | None = None) -> Pile:
        """Answers each image as `sort` does, and keeps the vectors of the unknown ones for grouping.

        It serves a pile that comes in parts. With no labels yet, every image is unknown. `source` and `tolerance` are
        as for `sort`.
        """
        from brickwork.tasks.sorting import piles

        feed = piles.read(source)
        if self.labels:
            return self.predictor().pile(feed, tolerance, None)
        return piles.all_unknown(feed, self._choice.load(None, feed.first_pictures()))

    def encode(self, source: Any) -> np.ndarray:
        """The encoder's output for each image of `source`. An unreadable image raises.

        That is a float32 array with a row for each image. An inspection model gives an array of objects, each of which
        is a picture's float32 grid: rows × columns × values.
        """
        from brickwork import sources
        from brickwork.sources.moving import clips

        examples = list(clips.sampled(sources.read_unlabelled(source), clips.EVERY))
        if not examples:
            raise BrickworkError("no_images", "The source holds no images. Give at least one.")
        encoded = self._choice.load(self._folder.summaries().sound().recipe, examples).encode(examples)
        skips = SkipLog(strict=True)
        for failure in encoded.failures.values():
            skips.skip(failure)
        for index, remarks in encoded.remarks.items():
            skips.remark(examples[index].name, remarks)
        skips.finish(anything_read=True)
        return encoded.vectors

    def predictor(self) -> Predictor:
        """The model as it is now, which later changes do not touch."""
        from brickwork.bricks.assembly import Assembly

        with self._refreshing:
            scan = self._scan_with_labels()
            cautions = scan.cautions(self.path)
            old = self._predictor
            if old and old.version == scan.version and old.cautions == cautions:
                return old
            assembly = Assembly(scan.files.values(), old.assembly if old else None, self._folder.memory(scan))
            encoder = self._choice.load(assembly.recipe)
            predictor_type = self._predictor_type(scan)
            self._predictor = predictor_type(
                encoder, assembly, scan.version, self.path, scan.calibration, cautions, self._choice.device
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
        from brickwork.tasks.predictor import Testing, cannot_find

        page = None if report is None else outputs.checked(report, ".html", ".htm")
        scan = self._scan_with_labels()
        if find and scan.recipe and not scan.find_detail:
            raise cannot_find(self.path, scan.recipe)
        examples = self._predictor_type(scan).read_tests(source, only, prefix, calibrating=False)
        testing = Testing(find=find, mortar=mortar, tolerance=tolerance, strict=strict, report=page, progress=progress)
        return self.predictor().evaluate(examples, testing)

    @with_warnings
    def check(self, *, only: Iterable[object] | None = None) -> Check:
        """Finds the examples that look mislabelled, from the albums alone. `only` limits it to some labels."""
        from brickwork.tasks.naming import checking

        return checking.check_albums(self._folder, only)

    def export(self, file: StrPath, *, mortar: bool = True, tolerance: float | None = None) -> None:
        """Writes one ONNX file, after checking that it agrees with this model.

        Args:
            file: Where to write it. The name must end in .onnx.
            mortar: False uses the paper's strict rule, which makes a smaller file.
            tolerance: Lower flags more images as unknown. The default is the calibrated one, or else 1.
        """
        require_extra("export", "Exporting to ONNX", "onnxruntime")
        from brickwork.tasks import export

        path = outputs.checked(file, ".onnx")
        predictor = self.predictor()
        exact = dataclasses.replace(predictor, encoder=self._choice.load_exact(predictor.assembly.recipe))
        outputs.write(path, export.to_onnx(exact, predictor.question(1, mortar, tolerance)))

    @functools.cached_property
    def _doubts(self) -> Doubts:
        from brickwork.tasks.naming.doubts import Doubts

        return Doubts(self._folder)

    def _rows(
        self,
        feed: ImageFeed,
        ask: Callable[[Predictor, Executor | None], Answering[Row]],
        client: Client | str | None,
        progress: Progress | None,
    ) -> Iterator[Row | Skipped]:
        from brickwork.tasks.following import Following
        from brickwork.tasks.rows import rows

        def of(feed: ImageFeed) -> Iterator[Row | Skipped]:
            following = Following(self.predictor, lambda predictor: ask(predictor, feed.cluster))
            return rows(feed, following.encoder, following.latest, progress)

        def on_cluster() -> Iterator[Row | Skipped]:
            with feed.on_cluster(client, self._choice.device) as connected:
                yield from of(connected)

        if missing := feed.all_missing():
            return iter(missing)
        return of(feed) if client is None else on_cluster()

    def _feed(
        self, source: Any, every: float | None, watch: bool, client: Client | str | None, finding: bool = False
    ) -> ImageFeed:
        """Whatever is wrong with the model or the source shows here, before the encoder is loaded."""
        from brickwork.sources import streams
        from brickwork.tasks.feed import ImageFeed

        require_model(self.path)
        if client is not None and streams.is_endless(source, watch):
            message = "A camera or a watched folder is answered here, as it comes. Leave the cluster out."
            raise BrickworkError("options_clash", message, options=["client", "watch"])
        # Before the labels are sought, to tell of swapped arguments.
        feed = ImageFeed.of(source, every, watch, finding=finding)
        self._scan_with_labels()
        return feed

    def _predictor_type(self, scan: Scan[Brick] | None = None) -> type[Predictor]:
        task = (scan or self._scan_with_labels()).task
        assert task
        return tasks.predictor_type(task)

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
