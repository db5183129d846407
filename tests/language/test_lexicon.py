import pytest

from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.language.lexicon import Lexicon
from sgg_keras.language.things import everyday_things

LABELS = (
    "t-shirt",
    "trouser",
    "sneaker",
    "sandal",
    "person",
    "cup",
    "cell phone",
    "couch",
    "knife",
    "glass",
    "dog",
)
LEXICON = Lexicon(LABELS, (*DIRECTIONS, "ride", "hold", "sit on", "on", "next to", "has", "lying on"))


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("shoes", {"sneaker", "sandal"}),
        ("trousers", {"trouser"}),
        ("tshirt", {"t-shirt"}),
        ("the sofa", {"couch"}),
        ("phone", {"cell phone"}),
        ("knives", {"knife"}),
        ("mug", {"cup"}),
        ("animals", {"dog"}),
        ("glasses", set()),
        ("woman", set()),
        ("radio", set()),
    ],
)
def test_nouns_find_the_labels_that_prove_them(words, labels):
    assert LEXICON.labels(words.split()) == labels


@pytest.mark.parametrize(
    ("words", "predicates"),
    [
        ("on", {"on", "sit on", "lying on", "ride"}),
        ("under", {"below"}),
        ("beside", {"next to"}),
        ("at the top right of", {"above right of"}),
        ("holding", {"hold"}),
        ("have", {"has"}),
        ("juggling", set()),
    ],
)
def test_relations_find_their_predicates(words, predicates):
    assert LEXICON.predicates(words.split()) == predicates


def test_each_name_of_an_everyday_thing_finds_that_thing_alone():
    lexicon = Lexicon(everyday_things(), ())
    for label, entry in everyday_things().items():
        for name in entry.names:
            assert lexicon.own_labels(name.split()) == {label}, name
