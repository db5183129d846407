"""The sizes and switches of the SQUAT head."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sgg_keras.settings import Rate, Settings

Ratio = Annotated[float, Field(gt=0, le=1)]


class KeepRatios(Settings):
    query: Ratio
    key: Ratio


class Selections(Settings):
    """Tables 3 and 4: each selection has its `own` module, has `none`, or shares the one that it names."""

    query: Literal["own", "none"] = "own"
    edge_to_edge: Literal["own", "none", "query"] = "own"
    node_to_edge: Literal["own", "none", "query", "edge_to_edge"] = "own"


class Attentions(Settings):
    """Table 5."""

    node_to_node: bool = True
    node_to_edge: bool = True
    edge_to_node: bool = True
    edge_to_edge: bool = True


class SquatSettings(Settings):
    width: PositiveInt = 128
    layers: NonNegativeInt = 2
    heads: PositiveInt = 2
    head_width: PositiveInt = 32
    hidden_width: PositiveInt = 128
    """Of the feed-forward networks and the classifier."""
    selection_width: PositiveInt = 32
    dropout: Rate = 0.1
    context_dropout: Rate = 0.0
    """The share of edges that skip attention in training. Afterwards its effect is less by that share."""
    max_pairs: PositiveInt = 4096
    nearness: NonNegativeFloat = 0.0
    """Where there are more pairs than that, how much a gap between two boxes counts against their scores."""
    labels: Literal["ids", "words"] = "ids"
    """A learnt row for each label, or OWL-ViT's vector of its name, which carries over to any other name."""
    space_width: NonNegativeInt = 0
    """Of the detector's features for the space that a pair spans; 0 leaves them out."""
    pixel_dropout: Rate = 0.0
    """The share of training images whose visual features are hidden."""
    pixel_features: bool = True
    """False hides the detector's features from the relations, for comparison."""
    grounded: bool = False
    """Rule out what the boxes forbid, such as `on` without touching, and give a thing one support."""
    habits: bool = False
    """Learn from questions too. The task `photos` sets it."""
    keep_ratios: KeepRatios = KeepRatios(query=0.35, key=0.7)
    training_keep_ratios: KeepRatios = KeepRatios(query=0.7, key=0.7)
    attended_pairs: PositiveInt | None = None
    """The keep ratios are of at most this many pairs. All pairs are still classified."""
    selection: Selections = Selections()
    attention: Attentions = Attentions()
    message_passing: Literal["selected", "all", "none", "truth"] = "selected"
    """Table 6: the edges that attention runs over. `truth` is an upper bound that cannot predict."""
    prior_weight: NonNegativeFloat = 0.0
    prior_smoothing: PositiveFloat = 10.0
    selection_loss_weight: NonNegativeFloat = 0.1
    """λ of equation (13)."""
    selection_warmup_steps: NonNegativeInt = 0
    background_weight: PositiveFloat = 1.0
    """The weight in the predicate loss of unrelated pairs, which far outnumber the others."""
    false_pair_weight: NonNegativeFloat = 1.0
    """The weight in the predicate loss of pairs with a detection that matches no true object."""
