from sgg_keras.language.wording import clause, counted, listed, numeral


def test_wording():
    assert clause("the person", "sit on", "the bench") == "the person is sitting on the bench"
    assert clause("the skis", "above left of", "the bag") == "the skis are above and to the left of the bag"
    assert clause("the bus", "has", "the wheel") == "the bus has the wheel"
    assert clause("2 people", "has", "the hat") == "2 people have the hat"
    assert counted(["person", "umbrella", "person", "bus", "bus"]) == "2 people, an umbrella and 2 buses"


def test_numbers_and_lists():
    assert [numeral("shelf", 1), numeral("shelf", 3), numeral("blinds", 2)] == [
        "one shelf",
        "3 shelves",
        "2 sets of blinds",
    ]
    assert [listed([]), listed("a"), listed("abc", "or")] == ["", "a", "a, b or c"]
