"""The head of SQUAT (Jung et al., CVPR 2023): from objects to the relations between them."""

from types import SimpleNamespace
from typing import Any, Self

import keras
import numpy as np
from keras import layers, ops

from sgg_keras.data.batches.object_arrays import DROPPED, UNLABELLED
from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.detectors.owl.patch_heads import WORD_WIDTH
from sgg_keras.detectors.owl.words import colour_vectors, word_vectors
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.layers.indexing import gather
from sgg_keras.layers.truth_matching import TruthMatching
from sgg_keras.models.losses import binary_cross_entropy, cross_entropy, weighted_mean
from sgg_keras.models.questions.habits import Habits
from sgg_keras.models.squat.edge_selection import EdgeScoring, EdgeSelection, GradientGate, WarmUpClock
from sgg_keras.models.squat.frequency_prior import FrequencyPrior
from sgg_keras.models.squat.graph_features import PairSpace, edge_features, node_features
from sgg_keras.models.squat.grounding import OneSupport, Plausibility
from sgg_keras.models.squat.label_encoders import WordEncoder, by_id
from sgg_keras.models.squat.object_model import ObjectModel, object_inputs, related
from sgg_keras.models.squat.pairs import BoxGeometry, PairGeometry, PairProposal
from sgg_keras.models.squat.quad_attention import QuadAttentionStack
from sgg_keras.models.squat.settings import SquatSettings

_TRUTH = {
    "true_boxes": ((None, 4), "float32"),
    "true_labels": ((None,), "int32"),
    "true_mask": ((None,), "bool"),
    "true_predicates": ((None, None), "int32"),
}


@keras.saving.register_keras_serializable("sgg_keras")
class Squat(ObjectModel):
    """Node and edge features, edge selection, quad attention and the predicate classifier.

    Besides the relation output it gives `kept_edges` B×P, the pairs that attention updates, and for the
    loss `predicate_logits` and `selection_logits` B×P×modules.

    Args:
        context: A layer to use in place of quad attention. It is called with one dict: `nodes` B×N×D,
            `edges` B×P×D, `pairs` B×P×2, `object_mask` B×N, `pair_mask` B×P, and the `EdgeSelection`
            outputs `query`, `edge_to_edge` and `node_to_edge`. It returns edges B×P×D.
    """

    def __init__(
        self,
        settings: SquatSettings,
        table: FrequencyTable,
        feature_width: int = 0,
        context: layers.Layer | None = None,
    ) -> None:
        inputs, vocabulary = object_inputs(feature_width), table.vocabulary
        boxes, labels, image_size = inputs["boxes"], inputs["labels"], inputs["image_size"]
        classes, scores = len(vocabulary.labels), inputs["object_scores"]
        visual, encoder = _visible(inputs.get("features"), settings), None
        if settings.labels == "words":
            inputs["words"] = keras.Input((None, WORD_WIDTH), name="words")
            encoder = WordEncoder(classes, min(settings.width, 512))
        proposal = PairProposal(settings.max_pairs, settings.nearness)(
            {name: inputs[name] for name in ("boxes", "object_scores", "object_mask")}
        )
        pairs, pair_mask = proposal["pairs"], proposal["pair_mask"]
        nodes = node_features(
            encoder(labels, inputs["words"]) if encoder else by_id(labels, classes, min(settings.width, 512)),
            scores,
            BoxGeometry()(boxes, image_size),
            visual,
            settings.width,
            settings.dropout,
        )
        geometry = PairGeometry()(boxes, image_size, pairs)
        if settings.space_width and visual is not None:
            seen = layers.Dense(settings.space_width)(layers.LayerNormalization()(visual))
            space = PairSpace(dtype="float32")(seen, boxes, scores, pairs)
            geometry = layers.Concatenate()([geometry, space])
        edges = edge_features(nodes, geometry, pairs, settings.width, settings.dropout)

        extra, clock = {}, None
        if context or (settings.layers and settings.message_passing != "none"):
            candidates, scored = pair_mask, edges
            if settings.message_passing == "truth":
                truth = {
                    name: keras.Input(shape, dtype=dtype, name=name)
                    for name, (shape, dtype) in _TRUTH.items()
                }
                predicates = TruthMatching()({"boxes": boxes, "labels": labels, "pairs": pairs}, truth)[
                    "predicates"
                ]
                candidates, inputs = ops.logical_and(pair_mask, _is_related(predicates)), inputs | truth
            modules = _selection_modules(settings, all_needed=context is not None)
            if settings.selection_warmup_steps and any(modules.values()):
                clock = WarmUpClock(settings.selection_warmup_steps)(image_size)
                scored = GradientGate()(edges, clock)
            selections, rated = _select(scored, candidates, modules, settings)
            graph = {
                "nodes": nodes,
                "edges": edges,
                "object_mask": inputs["object_mask"],
                **proposal,
                **selections,
            }
            edges = _blended(edges, (context or _quad_attention(settings))(graph), settings.context_dropout)
            extra["kept_edges"] = selections["query"]["slots"] >= 0
            if rated:
                extra["selection_logits"] = ops.stack(rated, axis=-1)

        hidden = layers.Dropout(settings.dropout)(layers.Dense(settings.hidden_width, "relu")(edges))
        logits = layers.Dense(len(vocabulary.predicates) + 1, dtype="float32")(hidden)
        prior = FrequencyPrior(
            table.entries,
            classes,
            table.shares,
            settings.prior_smoothing,
            settings.prior_weight,
        )
        logits = logits + prior(labels, pairs)
        if settings.grounded:
            extra["plausibility"] = Plausibility(vocabulary)(boxes, labels, image_size, pairs)
            logits = logits + extra["plausibility"]
        if clock is not None:
            logits = GradientGate(dtype="float32")(logits, clock)

        outputs = related(inputs, pairs, logits, classes) | extra | {"predicate_logits": logits}
        if settings.grounded:
            outputs["predicate_probs"] = OneSupport(vocabulary.predicates)(
                *(outputs[name] for name in ("predicate_probs", "pairs", "pair_mask", "object_scores"))
            )
        habits = Habits(classes, len(vocabulary.predicates)) if settings.habits else None
        if habits:
            outputs |= habits({name: inputs[name] for name in ("features", "boxes", "image_size")})
        super().__init__(inputs, outputs, table, settings.max_pairs, "squat")
        self.settings, self.context = settings, context
        # In a namespace, since an attribute would change where a model's file keeps their weights.
        self.parts = SimpleNamespace(encoder=encoder, habits=habits)

    def read_words(self) -> None:
        """Fills a new head's tables with the vectors of its labels, if it reads them as words."""
        encoder, habits = self.parts.encoder, self.parts.habits
        if encoder:
            encoder.table.assign(word_vectors(self.vocabulary.labels))
        if habits:
            habits.words.assign(word_vectors(self.vocabulary.labels))
            habits.colour_words.assign(colour_vectors())

    def loss_of(self, targets: dict[str, Any], outputs: dict[str, Any]) -> Any:
        settings, match = self.settings, TruthMatching().call(outputs, targets)
        predicates, present, pairs = match["predicates"], outputs["pair_mask"], outputs["pairs"]
        matched = ops.logical_and(
            gather(match["matched"], pairs[..., 0]), gather(match["matched"], pairs[..., 1])
        )
        negative = ops.where(
            matched, settings.background_weight, settings.background_weight * settings.false_pair_weight
        )
        weights = ops.where(predicates == 0, negative, ops.cast(predicates > 0, "float32")) * ops.cast(
            present, "float32"
        )
        if "plausibility" in outputs:
            own = ops.one_hot(predicates, len(self.vocabulary.predicates) + 1) * outputs["plausibility"]
            weights = ops.where(ops.sum(own, axis=-1) < 0, 0.0, weights)
        # Weighting or repeating a class shifts its best logit. Adding that here keeps it out of the outputs.
        logits = outputs["predicate_logits"]
        shift = np.log([settings.background_weight] + [1] * len(self.vocabulary.predicates), dtype=np.float32)
        if "log_gains" in targets:
            shift = ops.reshape(targets["log_gains"], (-1, 1, len(shift))) + shift
        loss = weighted_mean(cross_entropy(predicates, logits + shift), weights)  # (11)
        if "selection_logits" in outputs:
            scores = outputs["selection_logits"]
            wanted = ops.cast(_is_related(predicates), "float32")
            if settings.habits:  # A photo with questions has no true relations, so the head's own stand in.
                wanted = ops.where(matched, wanted, ops.stop_gradient(1 - outputs["predicate_probs"][..., 0]))
            each = ops.mean(binary_cross_entropy(wanted[..., None] + ops.zeros_like(scores), scores), axis=-1)
            selection = weighted_mean(each, ops.logical_and(present, predicates != UNLABELLED))  # (12)
            loss = loss + settings.selection_loss_weight * selection  # (13)
        return loss + self.parts.habits.loss_of(targets, outputs) if "answers" in targets else loss

    def _settings(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "vocabulary": self.vocabulary.to_dict(),
            # One string, because Keras walks a list of this length for most of a second.
            "frequencies": self.frequency_table.text(),
            "feature_width": self.feature_width,
            "context": keras.saving.serialize_keras_object(self.context),
        }

    @classmethod
    def _from_settings(cls, config: dict[str, Any]) -> Self:
        return cls(
            SquatSettings.parse(config["settings"], "the model file"),
            FrequencyTable.parse(config["frequencies"], Vocabulary.from_dict(config["vocabulary"])),
            config["feature_width"],
            keras.saving.deserialize_keras_object(config["context"]),
        )


def _visible(features: Any, settings: SquatSettings) -> Any:
    """The objects' features, if the relations read them. Training hides those of some images."""
    if features is None or not settings.pixel_features:
        return None
    if not settings.pixel_dropout:
        return features
    return features * ops.sign(layers.Dropout(settings.pixel_dropout)(ops.ones_like(features[:, :1, :1])))


def _is_related(predicates: Any) -> Any:
    return ops.logical_or(predicates > 0, ops.equal(predicates, DROPPED))


def _blended(initial: Any, updated: Any, rate: float) -> Any:
    """Makes the classifier learn from edges both with and without context, and predict from their mean."""
    if not rate:
        return updated
    return initial + (1 - rate) * layers.Dropout(rate, noise_shape=(None, None, 1))(updated - initial)


def _selection_modules(settings: SquatSettings, all_needed: bool) -> dict[str, str | None]:
    """For each selection that some attention reads, the name of the module that scores it, if any."""
    attention = settings.attention
    needed = {
        "query": True,
        "edge_to_edge": attention.edge_to_edge,
        "node_to_edge": attention.node_to_edge and attention.edge_to_node and settings.layers > 1,
    }
    modules: dict[str, str | None] = {}
    for name, choice in settings.selection:
        off = choice == "none" or settings.message_passing != "selected"
        modules[name] = None if off else name if choice == "own" else modules[choice]
    return {name: module for name, module in modules.items() if all_needed or needed[name]}


def _select(
    edges: Any, present: Any, modules: dict[str, str | None], settings: SquatSettings
) -> tuple[dict[str, Any], list[Any]]:
    scores = {
        module: EdgeScoring(settings.selection_width, name=f"{module}_scoring")(edges, present)
        for module in dict.fromkeys(modules.values())
        if module
    }
    selections = {}
    for name, module in modules.items():
        side = "query" if name == "query" else "key"
        ratios = [
            getattr(both, side) if module else 1.0
            for both in (settings.keep_ratios, settings.training_keep_ratios)
        ]
        limit = settings.attended_pairs if module else None
        selection = EdgeSelection(ratios[0], ratios[1], limit, name=f"{name}_selection")
        selections[name] = selection(scores[module] if module else ops.cast(present, "float32"), present)
    return selections, list(scores.values())


def _quad_attention(settings: SquatSettings) -> QuadAttentionStack:
    sizes = settings.model_dump(include={"width", "heads", "head_width", "hidden_width", "dropout"})
    return QuadAttentionStack(
        settings.layers, **sizes, attentions=[name for name, used in settings.attention if used]
    )
