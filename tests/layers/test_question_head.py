import keras
import numpy as np
import pytest

from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.language.answer import STATUSES
from sgg_keras.layers.question_head import QuestionHead

VOCABULARY = Vocabulary(("cup", "table", "lamp", "dog"), ("on", "above"), {"above": "below"})
HEAD = QuestionHead(VOCABULARY, seen_threshold=0.3, relation_threshold=0.1)
# A cup on a table, a lamp above it, an unsure dog on it, and padding that claims a dog.
RELATIONS = {
    "object_probs": np.float32(
        [[0.9, 0, 0, 0], [0, 1, 0, 0], [0.35, 0, 0.5, 0], [0, 0, 0, 0.2], [0, 0, 0, 1]]
    ),
    "object_mask": np.array([True, True, True, True, False]),
    "pairs": np.int32([[0, 1], [2, 1], [3, 1], [4, 1], [1, 0], [0, 2]]),
    "pair_mask": np.array([True, True, True, True, True, False]),
    "predicate_probs": np.float32(
        [[0, 0.8, 0.2], [0.4, 0, 0.6], [0, 1, 0], [0, 1, 0], [0.95, 0.05, 0], [0, 1, 0]]
    ),
}
CASES = [
    (("", "on", "table"), "answered", {"cup": 0.72}),
    (("cup", "", "table"), "answered", {"on": 0.72}),
    (("table", "below", ""), "answered", {"lamp": 0.3}),
    (("table", "", "lamp"), "answered", {"below": 0.3}),
    (("dog", "on", ""), "not_seen", {}),
    (("table", "on", ""), "not_seen", {}),
    (("cup", "", "lamp"), "not_seen", {}),
    (("radio", "on", ""), "unknown_word", {}),
]


def arguments(questions, relations=RELATIONS):
    words = np.array(questions)
    names = (VOCABULARY.labels, HEAD.predicates, VOCABULARY.labels)
    batch = {name: np.stack([value] * len(words)) for name, value in relations.items()}
    return batch, *(words[:, part, None] == np.array(names[part]) for part in range(3)), words == ""


def check(result):
    result = keras.tree.map_structure(keras.ops.convert_to_numpy, result)
    for row, (_, status, expected) in enumerate(CASES):
        ranked = zip(result["answers"][row], result["scores"][row], strict=True)
        assert STATUSES[result["status"][row]] == status
        assert {HEAD.names[index]: score for index, score in ranked if index >= 0} == pytest.approx(expected)


def test_a_batch_of_questions_is_answered_by_a_restored_layer():
    restored = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(HEAD))
    check(restored(*arguments([case[0] for case in CASES])))


def test_a_picture_without_objects_has_no_answer():
    result = HEAD(*arguments([("", "on", "table")], {name: value[:0] for name, value in RELATIONS.items()}))
    assert STATUSES[int(result["status"][0])] == "not_seen"


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="export needs TensorFlow")
def test_it_runs_as_a_graph_with_free_sizes():
    tf = pytest.importorskip("tensorflow")
    relations, *question = arguments([case[0] for case in CASES])
    signature = [
        {
            name: tf.TensorSpec((None, None, *value.shape[2:]), value.dtype)
            for name, value in relations.items()
        },
        *(tf.TensorSpec((None, part.shape[1]), "bool") for part in question),
    ]
    graph = tf.function(lambda *inputs: HEAD(*inputs)).get_concrete_function(*signature)
    assert not [operation for operation in graph.graph.get_operations() if "PyFunc" in operation.type]
    check(graph(relations, *question))
