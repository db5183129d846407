"""How well a model answers each form of question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.language.answer import Answer
from sgg_keras.language.wording import phrase


def answer_accuracy(
    ask: Callable[[SceneGraph, str], Answer],
    truths: Iterable[SceneGraph],
    labels: Sequence[str],
    seed: int = 0,
) -> dict[str, float]:
    """The share of right answers for each form of question, put once about each picture.

    `ask` gets the picture without its truth, which must list every relation that holds. `see` counts the best
    label and `see_all` the whole list. `absent` is the share declined of questions about one of `labels`
    that is not there. Half of the `check` questions have the answer no.
    """
    random = np.random.default_rng(seed)
    marks: dict[str, list[bool]] = defaultdict(list)
    for truth in truths:
        scene = SceneGraph(
            image=truth.image,
            folder=truth.folder,
            frame=truth.frame,
            width=truth.width,
            height=truth.height,
            labelled=False,
        )
        facts = truth.triplets()
        absent = [label for label in labels if label not in truth.labels]
        if absent:
            marks["absent"].append(ask(scene, f"Where is the {random.choice(absent)}?").status == "not_seen")
        if not (askable := [fact for fact in facts if fact[0] != fact[2]]):
            continue
        s, p, o = askable[random.integers(len(askable))]
        relation = ask(scene, f"Where is the {s} in relation to the {o}?").value
        marks["relation"].append((s, relation, o) in facts)
        marks["subject"].append((ask(scene, f"What is {phrase(p)} the {o}?").value, p, o) in facts)
        marks["object"].append((s, p, ask(scene, f"What is the {s} {phrase(p)}?").value) in facts)
        places = ask(scene, f"Where is the {s}?").matches
        marks["where"].append(any((s, place.predicate, place.object) in facts for place in places[:1]))
        wrong = sorted({fact[1] for fact in facts if (s, fact[1], o) not in facts})
        claim = str(random.choice(wrong)) if wrong and random.random() < 0.5 else p
        marks["check"].append(ask(scene, f"Is the {s} {phrase(claim)} the {o}?").value is (claim == p))
        marks["exists"].append(ask(scene, f"Is there a {s}?").value is True)
        seen = ask(scene, "What do you see?")
        marks["see"].append(seen.value in truth.labels)
        listed = [match.subject for match in seen.matches if match.predicate is None]
        marks["see_all"].append(sorted(listed) == sorted(truth.labels))
    return {form: float(np.mean(right)) for form, right in marks.items()}
