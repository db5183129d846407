from sgg_keras.evaluation.mistakes import NOT_FOUND, NOT_RANKED, Mistakes
from tests.support.datasets import graph

CUP, TABLE, LAMP = ("cup", (0, 0, 9, 9)), ("table", (20, 0, 29, 9)), ("lamp", (40, 0, 49, 9))
TRUTH = graph([CUP, TABLE, LAMP], [(0, "on", 1), (1, "under", 0), (2, "on", 1)])


def test_each_true_relation_is_hit_confused_unranked_or_not_found():
    mistakes = Mistakes(seen_threshold=0.5)
    mistakes.add(TRUTH, TRUTH)
    mistakes.add(TRUTH, graph([TABLE, (*CUP, 0.4), ("bulb", LAMP[1])], [(1, "near", 0), (2, "on", 0)]))
    right = {("on", "on"): 2, ("under", "under"): 1}
    assert mistakes.predicates == right | {("on", "near"): 1, ("under", NOT_RANKED): 1, ("on", NOT_FOUND): 1}
    assert {pair for pair in mistakes.labels if pair[0] != pair[1]} == {("lamp", "bulb"), ("cup", NOT_FOUND)}


def test_only_the_worst_few_are_kept():
    mistakes = Mistakes()
    for hits in (2, 0, 2, 2, 3, 2, 1, 2, 2):
        mistakes.add(TRUTH, TRUTH.with_relations(TRUTH.rows()[:hits]))
    assert [case.missed for case in mistakes.worst] == [3, 2, 1, 1, 1, 1]
