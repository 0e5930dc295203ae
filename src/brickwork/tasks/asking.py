"""The questions that a model and a predictor both answer, each as one chain of stages. Heavy modules load on use."""

from __future__ import annotations

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from brickwork.base import BrickworkError, Skipped, all_read, user_path

if TYPE_CHECKING:
    from distributed import Client

    from brickwork.base.progress import Progress
    from brickwork.bricks.assembly import Prediction
    from brickwork.learning.teaching.study import Executor
    from brickwork.tasks.counting.counts import Counted
    from brickwork.tasks.finding.found import Found
    from brickwork.tasks.frozen import FrozenModel
    from brickwork.tasks.inspecting.inspection import Inspection
    from brickwork.tasks.stages.answering import Answering
    from brickwork.tasks.stages.feed import ImageFeed
    from brickwork.tasks.stages.item import Stage

StrPath = str | os.PathLike[str]


class Asking(ABC):
    @property
    @abstractmethod
    def labels(self) -> list[str]: ...

    @abstractmethod
    def _frozen(self) -> FrozenModel:
        """The model that is to answer now."""

    @abstractmethod
    def _require_labels(self) -> None:
        """Refuses a model that cannot answer, without loading its encoder."""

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
        feed = _feed(source, every, whole=True)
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
        from brickwork.tasks.naming.answers import naming

        def ask(model: FrozenModel, _: Executor | None) -> Answering:
            return naming(model, model.question(top, mortar, tolerance), explain)

        return self._rows(_feed(source, every, watch=watch), ask, [], client, progress)

    def find(
        self,
        source: Any,
        *,
        min_score: float | None = None,
        draw: StrPath | None = None,
        coco: StrPath | None = None,
        zones: Mapping[str, Sequence[float]] | None = None,
        every: float | None = None,
    ) -> list[Found]:
        """For each picture, its objects and how many there are of each label. An unreadable picture raises.

        Args:
            source: A picture, a list of them, or any source of images.
            min_score: The score from which an object counts. The default is the model's. 0 gives every candidate.
            draw: A folder that gets each picture with its boxes.
            coco: A COCO JSON file to write the boxes to.
            zones: Regions to count in, by name: two corners of a rectangle, or a polygon's, as x, y, x, y in pixels.
            every: The seconds between the frames of a clip that are looked at. The default is 1.
        """
        feed = _feed(source, every, whole=True, finding=True)
        return all_read(self.find_each(feed, min_score=min_score, draw=draw, coco=coco, zones=zones))

    def find_each(
        self,
        source: Any,
        *,
        min_score: float | None = None,
        draw: StrPath | None = None,
        coco: StrPath | None = None,
        zones: Mapping[str, Sequence[float]] | None = None,
        every: float | None = None,
        watch: bool = False,
        client: Client | str | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Found | Skipped]:
        """Like `find`, as a stream, with a `Skipped` in an unreadable picture's place.

        `source`, `min_score`, `draw`, `coco`, `zones` and `every` are as for `find`, and `watch`, `client` and
        `progress` as for `predict_each`.
        """
        from brickwork.tasks.finding import coco as annotations
        from brickwork.tasks.finding import zones as zoning
        from brickwork.tasks.finding.drawing import drawn
        from brickwork.tasks.finding.search import finding
        from brickwork.tasks.stages.pictures import drawing

        file = None if coco is None else annotations.checked(coco)
        further: list[Stage] = [functools.partial(zoning.zoned, zoning.checked(zones))] if zones else []
        feed = _feed(source, every, watch=watch, finding=True)
        if draw is not None:
            feed = feed.outside(draw)
            further.append(drawing(user_path(draw), "found", "drawing", drawn))
        rows = self._rows(feed, lambda model, cluster: finding(model, min_score, cluster), further, client, progress)
        return annotations.writing(rows, file, self.labels) if file else rows

    def count(
        self,
        source: Any,
        *,
        line: Sequence[float] | None = None,
        zones: Mapping[str, Sequence[float]] | None = None,
        min_score: float | None = None,
        draw: StrPath | None = None,
    ) -> list[Counted]:
        """Each object that passes in some clips, once. An unreadable clip raises.

        Args:
            source: A clip, a list of them, or a folder.
            line: Counts what crosses it. Its ends are x, y, x, y in pixels.
            zones: As for `find`. With no line, what enters each is counted. With neither, everything is.
            min_score: The score from which a find starts a track. The default is the model's.
            draw: A folder that gets each clip with its tracks and totals.
        """
        feed = _feed(source, None, whole=True, finding=True)
        return all_read(self.count_each(feed, line=line, zones=zones, min_score=min_score, draw=draw))

    def count_each(
        self,
        source: Any,
        *,
        line: Sequence[float] | None = None,
        zones: Mapping[str, Sequence[float]] | None = None,
        min_score: float | None = None,
        draw: StrPath | None = None,
        watch: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Counted | Skipped]:
        """Like `count`, as a stream, with a `Skipped` in an unreadable clip's place.

        `line`, `zones`, `min_score` and `draw` are as for `count`. The `source` may also be a camera or, with `watch`,
        a folder whose clips are counted as they come. `progress` is called with a clip's seconds done, and their total.
        """
        from brickwork.tasks.counting.counts import Counting
        from brickwork.tasks.counting.gates import Gates, Line
        from brickwork.tasks.finding.zones import checked

        gates = Gates(None if line is None else Line.of(line), checked(zones))
        self._require_labels()
        folder = None if draw is None else user_path(draw)
        return Counting(self._frozen(), gates, min_score, folder, progress).rows(source, watch)

    def inspect(self, source: Any, *, maps: StrPath | None = None, every: float | None = None) -> list[Inspection]:
        """For each picture: its part, whether it is flawed, and where. An unreadable picture raises.

        Args:
            source: A picture, a list of them, or any source of images.
            maps: A folder that gets each picture with its heat map.
            every: The seconds between the frames of a clip that are looked at. The default follows what changes.
        """
        return all_read(self.inspect_each(_feed(source, every, whole=True), maps=maps, every=every))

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
        from brickwork.tasks.inspecting import passing
        from brickwork.tasks.inspecting.heat import overlaid
        from brickwork.tasks.inspecting.inspection import inspecting
        from brickwork.tasks.stages.pictures import drawing

        feed, further = passing.feed_of(source, every, watch), list["Stage"]([passing.seen_whole])
        if maps is not None:
            feed = feed.outside(maps)
            further.append(drawing(user_path(maps), "map", "map", overlaid))
        return self._rows(feed, lambda model, _: inspecting(model), further, client, progress)

    def _rows(
        self,
        feed: ImageFeed,
        ask: Callable[[FrozenModel, Executor | None], Answering],
        further: Sequence[Stage],
        client: Client | str | None,
        progress: Progress | None,
    ) -> Iterator[Any]:
        from brickwork.tasks.stages import chain

        def rows_of(feed: ImageFeed) -> Iterator[Any]:
            answering_of = functools.lru_cache(maxsize=1)(lambda model: ask(model, feed.cluster))
            items = chain.items(feed, answering_of(self._frozen()), progress, lambda: answering_of(self._frozen()))
            for stage in further:
                items = stage(items)
            return chain.rows(items)

        def on_cluster() -> Iterator[Any]:
            with feed.on_cluster(client, self._frozen().device) as connected:
                yield from rows_of(connected)

        if client is not None and feed.is_endless:
            message = "A camera or a watched folder is answered here, as it comes. Leave the cluster out."
            raise BrickworkError("options_clash", message, options=["client", "watch"])
        self._require_labels()
        if missing := feed.all_missing():
            return iter(missing)
        return rows_of(feed) if client is None else on_cluster()


def _feed(source: Any, every: float | None, **how: bool) -> ImageFeed:
    from brickwork.tasks.stages.feed import ImageFeed

    return ImageFeed.of(source, every, **how)
