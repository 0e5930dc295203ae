"""Putting a model that finds to boxed test pictures."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from brickwork.base import BrickworkError, SkipLog, Skipped, UnreadableImage, labels, option, warn
from brickwork.bricks.detector.finder import places_in
from brickwork.sources import Example
from brickwork.sources.origin import Box
from brickwork.tasks.finding import evaluation
from brickwork.tasks.finding.evaluation import FindEvaluation, Trial
from brickwork.tasks.finding.search import finding
from brickwork.tasks.frozen import FrozenModel, Testing
from brickwork.tasks.stages import chain
from brickwork.tasks.stages.feed import ImageFeed


@dataclass(frozen=True)
class Trials:
    trials: list[Trial]
    skipped: list[Skipped]
    learned_count: int  # Pictures that the model learned from.
    left_out_count: int


def run(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> Trials:
    skips = SkipLog(testing.strict)
    pictures = _by_picture(examples, skips)
    if not any(truth for _, truth in pictures.values()) and not skips.skipped:
        message = f"The source has no boxes to score by. Give annotations, or leave {option('find', True)} out."
        raise BrickworkError("no_boxes", message)
    taught = {digest for brick in model.assembly.all_bricks for digest in places_in(brick).pictures.tolist()}
    learned = pictures.keys() & taught
    left_out = set() if len(learned) == len(pictures) else learned
    if left_out:
        message = f"Left out {labels.counted(len(left_out), 'picture')} that the model learned from."
        warn("learned_images_left_out", f"{message} Only new ones can test it.", count=len(left_out))
    elif learned:
        message = f"The model learned from all {len(learned):,} of these pictures, so its scores are too kind."
        warn("test_images_learned", message, count=len(learned))

    tested = [pair for digest, pair in pictures.items() if digest not in left_out]
    rows = chain.rows(chain.items(ImageFeed([picture for picture, _ in tested]), finding(model, 0), testing.progress))
    trials, has_dots = [], any(example.is_dot for example in examples)
    for (picture, truth), row in zip(tested, rows, strict=True):
        if isinstance(row, Skipped):
            skips.skip(row)
        else:
            trials.append(Trial(picture, truth, row.objects, has_dots))
    skips.finish(anything_read=bool(trials))
    return Trials(trials, skips.skipped, len(learned), len(left_out))


def summarise(model: FrozenModel, tried: Trials, min_score: float) -> FindEvaluation:
    known = model.assembly.brick_of
    scores = evaluation.label_scores(tried.trials, model.assembly.labels, min_score)
    counted, right = evaluation.tally(tried.trials, min_score)
    box_count = sum(score.count for score in scores)
    errors = [trial.count_errors(known, min_score) for trial in tried.trials]
    others = [label for trial in tried.trials for _, label in trial.truth if label not in known]
    if others:
        message = f"The model has no brick for {labels.listing(set(others))}, so those boxes are not scored."
        warn("labels_without_brick", message, count=len(set(others)))
    return FindEvaluation(
        ap50=statistics.fmean(score.ap50 for score in scores) if scores else None,
        ap=statistics.fmean(score.ap for score in scores) if scores else None,
        precision=right.total() / counted.total() if counted else None,
        recall=right.total() / box_count if box_count else None,
        exact_counts=statistics.fmean(not any(its) for its in errors),
        count_error=sum(abs(error) for its in errors for error in its) / box_count if box_count else None,
        count_bias=sum(map(sum, errors)) / box_count if box_count else None,
        min_score=min_score,
        count=len(tried.trials),
        box_count=box_count,
        no_brick_count=len(others),
        learned_count=tried.learned_count,
        near_copy_count=tried.left_out_count,
        labels=scores,
        skipped=tried.skipped,
        version=model.version,
        notices=model.cautions,
    )


def _by_picture(examples: Sequence[Example], skips: SkipLog) -> dict[int, tuple[Example, list[tuple[Box, str]]]]:
    pictures: dict[int, tuple[Example, list[tuple[Box, str]]]] = {}
    for example in examples:
        try:
            picture, digest = example.scene()
        except UnreadableImage as error:
            skips.skip(Skipped.of(example.name, error))
            continue
        if example.box or example.label == labels.BACKGROUND:
            _, truth = pictures.setdefault(digest, (picture, []))
            if example.box and example.label and (example.box, example.label) not in truth:
                truth.append((example.box, example.label))
    return pictures
