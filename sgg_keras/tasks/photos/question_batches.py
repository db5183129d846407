"""Photos with their questions, as the objects that the head takes and the programs that its loss runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sgg_keras.data.batches.object_arrays import object_arrays
from sgg_keras.data.batches.scenes import Batch, BatchForm
from sgg_keras.data.questions import Asked
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.language.parsing.grammar import parse_question
from sgg_keras.language.parsing.known import split_words
from sgg_keras.language.parsing.words import COLOURS as COLOUR_NAMES
from sgg_keras.language.program import Form
from sgg_keras.layers.colours import COLOURS
from sgg_keras.models.questions.habits import MOST_COUNTED
from sgg_keras.models.questions.programs import Programs

Arrays = dict[str, np.ndarray]
# The arrays of a program whose last axis is the objects.
_PER_OBJECT = ("scores", "fits", "order")
_JITTER = 0.02
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


class View(NamedTuple):
    """What the detector found in a photo, or in its mirror image, and the questions' programs over that."""

    objects: SceneGraph
    programs: list[Arrays]


def view_of(objects: SceneGraph, questions: Sequence[Asked], programs: Programs) -> View:
    """Only questions for a thing, a colour or a count have a program, and `answers` as `Habits` wants them.

    `exact` is the part of those that names the very thing: "bottle" teaches something for "bottle of soap",
    but is not the right answer. `options` marks the answers of the question's kind.
    """
    classes, found = len(programs.vocabulary.labels), []
    bounds = np.cumsum([0, classes, len(COLOURS), MOST_COUNTED])
    forms: tuple[str, ...] = (Form.WHAT, Form.COLOUR, Form.COUNT)
    starts, ends = (dict(zip(forms, own, strict=True)) for own in (bounds[:-1], bounds[1:]))
    for text, answers in questions:
        question = parse_question(text, programs.lexicon.known)
        if question.form in starts and question.phrase and (arrays := programs.of(question.phrase, objects)):
            rows = np.zeros((3, ends[Form.COUNT]), np.float32)
            rows[2, starts[question.form] : ends[question.form]] = 1
            for answer in answers:
                for row, places in enumerate(_places(question.form, answer.casefold(), programs)):
                    rows[row, [starts[question.form] + place for place in places]] = 1
            found.append(arrays | dict(zip(("answers", "exact", "options"), rows, strict=True)))
    return View(objects, found)


def _places(form: Any, answer: str, programs: Programs) -> tuple[Sequence[int], Sequence[int]]:
    if form == Form.WHAT:
        near, exact = programs.nearest_labels(answer), programs.lexicon.own_labels(split_words(answer))
        return tuple(programs.vocabulary.label_ids(exact or near)), tuple(
            programs.vocabulary.label_ids(exact)
        )
    if form == Form.COLOUR:
        places = [index for index, name in enumerate(COLOURS) if COLOUR_NAMES.get(answer) == name]
    else:
        places = [index for index, word in enumerate(_NUMBERS) if answer in (word, str(index + 1))]
    return places, places


def stacked(photos: Sequence[Sequence[Arrays]], objects: int, programs: Programs) -> Arrays:
    """B×Q×…, padded with questions that have no answer."""
    answers = np.zeros(len(programs.vocabulary.labels) + len(COLOURS) + MOST_COUNTED, np.float32)
    blank = programs.blank() | dict.fromkeys(("answers", "exact", "options"), answers)
    batch, most = {}, max(1, *map(len, photos))
    for name, array in blank.items():
        shape = (*array.shape[:-1], objects) if name in _PER_OBJECT else array.shape
        batch[name] = np.zeros((len(photos), most, *shape), array.dtype)
        for row, own in zip(batch[name], photos, strict=True):
            for place, program in zip(row, own, strict=False):
                place[..., : program[name].shape[-1]] = program[name]
    return batch


class QuestionBatches:
    """Photos with about as many questions go together. With a `seed`, each is varied for training."""

    def __init__(
        self, photos: Sequence[Sequence[View]], form: BatchForm, programs: Programs, seed: int | None = None
    ) -> None:
        self.photos = [views for views in photos if views[0].programs]
        self.form, self.programs, self.seed, self.epoch = form, programs, seed, 0
        vocabulary = form.vocabulary
        mirrors = vocabulary.predicate_ids(vocabulary.mirrors.get(p, p) for p in vocabulary.predicates) - 1
        self._mirrors = np.concatenate([mirrors, mirrors + len(mirrors)])

    def __len__(self) -> int:
        return -(-len(self.photos) // self.form.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Batch:
        form, noise = self.form, np.random.default_rng((self.seed or 0, self.epoch)).random(len(self.photos))
        order = np.argsort([len(views[0].programs) for views in self.photos] + 4 * noise)
        random = np.random.default_rng((self.seed or 0, self.epoch, index))
        drawn = [self.photos[at] for at in order[index * form.batch_size :][: form.batch_size]]
        views = [
            own[0] if self.seed is None else self._varied(own[random.integers(len(own))], random)
            for own in drawn
        ]
        count = max(2, *(len(view.objects.labels) for view in views))
        inputs = object_arrays(
            [v.objects for v in views], form.vocabulary, count, form.feature_width, form.words
        )
        # Every pair then counts a little as unrelated, which curbs the relations that nobody asks about.
        no_truth = {
            "true_boxes": np.zeros((len(views), 1, 4), np.float32),
            "true_labels": np.zeros((len(views), 1), np.int32),
            "true_mask": np.zeros((len(views), 1), bool),
            "true_predicates": np.zeros((len(views), 1, 1), np.int32),
            "log_gains": np.zeros((len(views), len(form.vocabulary.predicates) + 1), np.float32),
        }
        return inputs, no_truth | stacked([view.programs for view in views], count, self.programs)

    def _varied(self, view: View, random: np.random.Generator) -> View:
        objects, programs = view
        assert objects.boxes is not None
        sides = np.tile(objects.boxes[:, 2:] - objects.boxes[:, :2], 2)
        objects = replace(objects, boxes=objects.boxes + random.normal(0, _JITTER, sides.shape) * sides)
        if random.random() < 0.5:
            return View(objects, programs)
        # What a phrase says of an object's side stays with the object, so only the relations turn.
        turned = [program | {"relations": program["relations"][:, self._mirrors]} for program in programs]
        return View(objects.mirrored(), turned)
