"""Runs a question's program: how well each object fits each of its noun phrases.

A program is a tree of S slots, one for each phrase, of which slot 0 is the thing asked about. For Q questions
about each of B pictures it is a dict:

    fits: B×Q×S×N, how well each object fits the phrase's own words.
    order: B×Q×S×N, which is greatest for the object that "largest" or "leftmost" picks, and else zero.
    parents: B×Q×S, the earlier slot that this one is an anchor of, or -1.
    relations: B×Q×S×2R, how much each predicate counts with the parent as its subject, then as its object.
"""

from collections.abc import Mapping
from typing import Any

from keras import ops

from sgg_keras.language.slots import SLOTS
from sgg_keras.layers.indexing import gather, scatter_sum

TINY = 1e-6


def match_phrases(
    pairs: Any, probs: Any, program: Mapping[str, Any], needed: Any = 0.0, sharpness: Any = 1e5
) -> dict[str, Any]:
    """Every step is a product or a noisy "or" of probabilities, so an answer's loss reaches the relations.

    Args:
        pairs, probs: B×P×2 and B×P×R, without "no relation", and zero on padding.
        needed: B×P×1, the least probability at which a relation holds at all.
        sharpness: How strictly `order` picks.

    Returns `matches` B×Q×S×N, and `support` of the same shape, which is the relations' part of them.
    """
    slots = program["parents"].shape[-1] or SLOTS
    # Each as a B×N×Q or B×2R×Q for every slot.
    fits, order, wanted = (
        ops.unstack(ops.transpose(program[name], (2, 0, 3, 1)), slots)
        for name in ("fits", "order", "relations")
    )
    support, matches = [ops.ones_like(fit) for fit in fits], []
    for slot in reversed(range(1, slots)):
        matches.append(_picked(fits[slot] * support[slot], order[slot], sharpness))
        # "The table" is whatever looks most like one.
        anchors = matches[-1] / (ops.max(matches[-1], axis=1, keepdims=True) + 1e-12)
        missed = 0.0
        for end, counted in enumerate(ops.split(wanted[slot], 2, axis=1)):
            belief = ops.minimum(ops.matmul(probs, counted), 1.0)
            belief = ops.where(belief >= needed, belief, 0.0) * gather(anchors, pairs[..., 1 - end])
            missed += scatter_sum(ops.log1p(-(1 - TINY) * belief), pairs[..., end], ops.shape(anchors)[1])
        for parent in range(slot):
            is_parent = ops.equal(program["parents"][:, None, :, slot], parent)
            support[parent] *= ops.where(is_parent, -ops.expm1(missed), 1.0)
    matches.append(_picked(fits[0] * support[0], order[0], sharpness))
    return {
        name: ops.transpose(ops.stack(each), (1, 3, 0, 2))
        for name, each in (("matches", matches[::-1]), ("support", support))
    }


def _picked(matches: Any, order: Any, sharpness: Any) -> Any:
    """Shifts the B×N×Q matches towards the first in `order`, and keeps their maximum."""
    best = ops.max(matches, axis=1, keepdims=True)
    logits = ops.where(matches > 0, ops.log(matches + 1e-20) + sharpness * order, -1e12)
    return best * ops.exp(logits - ops.max(logits, axis=1, keepdims=True))
