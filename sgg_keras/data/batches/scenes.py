"""Scene graphs as batches for SQUAT. Images of similar object count go together, so little is padding."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sgg_keras.data.batches.augmentation import SceneAugmentation, augment
from sgg_keras.data.batches.object_arrays import (
    DROPPED,
    WordVectors,
    features_of,
    object_arrays,
    padded_count,
)
from sgg_keras.data.batches.sampling import BiLevelSampler, SamplingSettings
from sgg_keras.data.batches.scored import Rankings, ScoredBatches
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.pictures.sizing import PictureFormat

Batch = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]

# A batch of this many pairs takes about 1.5 GB to train on.
_MOST_PAIRS = 32_000
# At this many pairs in an image, attention between them doubles the memory that each takes.
_DOUBLING_PAIRS = 2800
# A head learns examples with features by heart if an epoch repeats them more often than this.
_MOST_REPEATS = 5


@dataclass(frozen=True)
class Example:
    truth: SceneGraph
    objects: SceneGraph
    """What the model is given: the true objects, or a detector's."""
    mirrored_objects: SceneGraph | None = None
    """The same for the mirrored picture, where features make that more than mirrored boxes."""


@dataclass(frozen=True)
class BatchForm:
    vocabulary: Vocabulary
    batch_size: int
    feature_width: int = 0
    bucketed: bool = False
    reveal_truth: bool = False
    """Put the targets among the inputs too, for the ablation that passes messages over true edges."""
    words: WordVectors | None = None
    """For a head that reads labels as words."""
    scored_predicates: Sequence[str] = ()
    """Those that mean recall is taken over, where they are not the vocabulary's."""
    seen_triplets: Collection[tuple[str, str, str]] | None = None
    """Those of the training data, for zero-shot recall."""


class SceneBatches(ScoredBatches):
    """Inputs are as `object_arrays` makes them, and targets as `TruthMatching` reads them."""

    # Every pair's best predicate, and the lists of Open Images and of scoring without the graph constraint.
    rankings: Rankings = ((None, 1), (100, 2), (100, None))

    def __init__(self, examples: Sequence[Example], form: BatchForm) -> None:
        super().__init__()
        self.examples, self.form = examples, form
        self.batch_size = form.batch_size
        self._counts = np.array([len(example.objects.labels) for example in examples])
        self._order = np.argsort(self._counts, kind="stable")
        self._places = self._batched(np.sort(self._counts))

    def __len__(self) -> int:
        return len(self._places)

    @property
    def size(self) -> int:
        """The images of one epoch, with their repeats."""
        return len(self._order)

    def __getitem__(self, index: int) -> Batch:
        random = np.random.default_rng(self._seed(index))
        drawn = self._draw(index, random)
        counts = self._padding(drawn)
        if index == 0 and len(self) > 1:
            # On TensorFlow, Keras takes any size that the first two batches share to be fixed for all.
            following = self._padding(self._draw(1, np.random.default_rng(self._seed(1))))
            counts = [count + (count == other) for count, other in zip(counts, following, strict=True)]
        inputs = object_arrays(
            [example.objects for _, example in drawn],
            self.form.vocabulary,
            counts[0],
            self.form.feature_width,
            self.form.words,
        )
        true = object_arrays([example.truth for _, example in drawn], self.form.vocabulary, counts[1])
        targets = {
            "true_boxes": true["boxes"],
            "true_labels": true["labels"],
            "true_mask": true["object_mask"],
            "true_predicates": np.zeros((len(drawn), counts[1], counts[1]), np.int32),
        }
        for table, (image, example) in zip(targets["true_predicates"], drawn, strict=True):
            self.fill_predicates(table, image, example.truth, random)
            np.fill_diagonal(table, 0)
        self._augment(inputs, targets, random)
        return inputs | targets if self.form.reveal_truth else inputs, targets

    def graphs(self, index: int) -> tuple[list[SceneGraph], list[SceneGraph]]:
        examples = [example for _, example in self._draw(index, np.random.default_rng(self._seed(index)))]
        return [example.objects for example in examples], [example.truth for example in examples]

    def fill_predicates(
        self, table: np.ndarray, image: int, truth: SceneGraph, random: np.random.Generator
    ) -> None:
        """Writes one predicate for each related pair, drawn at random where a pair has several."""
        order = random.permutation(len(truth.predicates))
        predicates = self.form.vocabulary.predicate_ids(truth.predicates)
        table[*truth.pairs[order].T] = np.where(predicates < 0, DROPPED, predicates)[order]

    def _seed(self, index: int) -> tuple[int, ...]:
        return (index,)

    def _images(self, order: np.ndarray, index: int) -> list[int]:
        if not 0 <= index < len(self):
            raise IndexError(index)
        return order[self._places[index]].tolist()

    def _batched(self, counts: np.ndarray) -> list[np.ndarray]:
        """Each batch's places in a list of images with these rising counts of objects.

        A batch of crowded images is cut up, or the few of them would decide a run's memory. Not so under
        XLA, where each size is compiled, nor over features, where a detector's limit bounds the objects.
        """
        batches: list[np.ndarray] = []
        for start in range(0, len(counts), self.batch_size):
            places = np.arange(start, min(start + self.batch_size, len(counts)))
            pairs = float(counts[places[-1]]) ** 2
            room = max(1, int(_MOST_PAIRS / max(1, pairs * (1 + pairs / _DOUBLING_PAIRS))))
            whole = self.form.bucketed or self.form.feature_width
            batches += np.array_split(places, 1 if whole else -(-len(places) // room))
        return batches

    def _draw(self, index: int, random: np.random.Generator) -> list[tuple[int, Example]]:
        return [(image, self.examples[image]) for image in self._images(self._order, index)]

    def _padding(self, drawn: list[tuple[int, Example]]) -> list[int]:
        counts = np.max(
            [(len(example.objects.labels), len(example.truth.labels)) for _, example in drawn], axis=0
        )
        return [
            padded_count(int(counts.max() if self.form.bucketed else count), self.form.bucketed)
            for count in counts
        ]

    def _augment(
        self, inputs: dict[str, np.ndarray], targets: dict[str, np.ndarray], random: np.random.Generator
    ) -> None:
        pass


class TrainingSceneBatches(SceneBatches):
    """Sampled, augmented and regrouped for each epoch."""

    def __init__(
        self,
        examples: Sequence[Example],
        form: BatchForm,
        augmentation: SceneAugmentation,
        sampling: SamplingSettings,
        seed: int,
        epoch_size: int | None = None,
        min_epoch_size: int = 1,
    ) -> None:
        super().__init__(examples, form)
        self.augmentation, self.seed = augmentation, seed
        vocabulary = form.vocabulary
        self._sampler = BiLevelSampler(
            [vocabulary.predicate_ids(e.truth.predicates).clip(0) for e in examples], sampling, seed
        )
        images = self._sampler.epoch()
        if form.feature_width:
            min_epoch_size = min(min_epoch_size, _MOST_REPEATS * len(examples))
        # At least two batches, so that shapes are seen to vary, and no short one at the end.
        size = epoch_size or max(len(images), min_epoch_size)
        self.batch_size = min(form.batch_size, -(-size // 2))
        self._images_with_repeats = images
        self._order = np.resize(images, max(2, -(-size // self.batch_size)) * self.batch_size)
        self._places = self._batched(np.sort(self._counts[self._order]) * (1 - augmentation.drop_objects))
        self._epoch_order = lru_cache(1)(self._regroup)
        self._gains = self._sampler.log_gains(len(vocabulary.predicates) + 1) if sampling.unbiased else None

    def __getitem__(self, index: int) -> Batch:
        inputs, targets = super().__getitem__(index)
        if self._gains is not None:
            targets["log_gains"] = np.tile(self._gains, (len(inputs["labels"]), 1))
        return inputs, targets

    def fill_predicates(
        self, table: np.ndarray, image: int, truth: SceneGraph, random: np.random.Generator
    ) -> None:
        super().fill_predicates(table, image, truth, random)
        if self._sampler.image_repeats[image] > 1:
            related = table > 0
            # A mirrored predicate that training lacks is as rare as the rarest.
            known = table[related].clip(max=len(self._sampler.predicate_repeats) - 1)
            table[related] = np.where(self._sampler.dropped(image, known, random), DROPPED, table[related])

    def _seed(self, index: int) -> tuple[int, ...]:
        return self.seed, self.epoch, index

    def _regroup(self, epoch: int) -> np.ndarray:
        random = np.random.default_rng((self.seed, epoch))
        images = np.resize(random.permutation(self._images_with_repeats), len(self._order))
        return images[np.argsort(self._counts[images] + 1.5 * random.random(len(images)))]

    def _draw(self, index: int, random: np.random.Generator) -> list[tuple[int, Example]]:
        images = self._images(self._epoch_order(self.epoch), index)
        return [(image, self._varied(self.examples[image], random)) for image in images]

    def _varied(self, example: Example, random: np.random.Generator) -> Example:
        truth, objects = example.truth, example.objects
        if self.augmentation.mirror and random.random() < 0.5:
            truth = truth.mirrored(self.form.vocabulary.mirrors)
            objects = example.mirrored_objects or objects.mirrored()
        count = len(objects.labels)
        # The same share of every image, so that the images of a batch stay alike in size.
        dropped = min(int(count * self.augmentation.drop_objects + random.random()), max(0, count - 2))
        if dropped and objects.boxes is not None:
            if self.form.feature_width:
                objects = replace(objects, data={"features": features_of(objects)})
            objects = objects.select(random.permutation(count)[dropped:])
        return Example(truth, objects)

    def _augment(
        self, inputs: dict[str, np.ndarray], targets: dict[str, np.ndarray], random: np.random.Generator
    ) -> None:
        augment(inputs, targets, self.augmentation, random)


class PictureBatches(SceneBatches):
    """For a model that runs its own detector: the pictures, and of the objects only what `given` names."""

    def __init__(
        self,
        truths: Sequence[SceneGraph],
        form: BatchForm,
        picture_format: PictureFormat,
        given: Sequence[str],
    ) -> None:
        batch_size = min(form.batch_size, picture_format.batch_size)
        super().__init__(
            [Example(truth, truth) for truth in truths], replace(form, batch_size=batch_size, feature_width=0)
        )
        self.picture_format, self.given = replace(picture_format, square=True), given

    def __getitem__(self, index: int) -> Batch:
        objects, targets = super().__getitem__(index)
        pictures = self.picture_format.prepare(self.graphs(index)[1])
        return pictures | {name: objects[name] for name in self.given}, targets
