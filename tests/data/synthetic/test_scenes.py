from collections import Counter

import numpy as np
import pytest

from sgg_keras.data.synthetic.fashion_mnist import FashionMnist, Items, load_items
from sgg_keras.data.synthetic.scene_relations import relations_of
from sgg_keras.data.synthetic.scenes import SceneRecipe, generate_scenes
from sgg_keras.errors import InputError
from sgg_keras.settings import read_yaml, shipped

RECIPE = SceneRecipe.parse(read_yaml(shipped("synthetic")["scenes"]), "scenes")


@pytest.fixture(scope="module")
def scenes():
    return generate_scenes(RECIPE, load_items(), "train", 400)


def squares(train, validation, test):
    """Items that are plain squares, with one brightness for each split."""
    shades = {"train": train, "validation": validation, "test": test}
    return FashionMnist(
        {name: Items(np.full((4, 28, 28), shade, np.uint8), np.arange(4)) for name, shade in shades.items()}
    )


def related(boxes, depths):
    pairs, predicates = relations_of(np.array(boxes, float), np.array(depths), RECIPE.max_item_size)
    return {(s, name, o) for (s, o), name in zip(pairs.tolist(), predicates, strict=True)}


def test_relations_are_sparse_and_long_tailed_with_one_predicate_a_pair(scenes):
    assert {len(scene.labels) for scene in scenes} == set(range(3, 13))
    counts = Counter(name for scene in scenes for name in scene.predicates)
    assert set(counts) == set(RECIPE.vocabulary.predicates)
    assert max(counts.values()) > 20 * min(counts.values())
    assert counts.total() < 0.2 * sum(len(scene.labels) * (len(scene.labels) - 1) for scene in scenes)
    for scene in scenes:
        assert len(np.unique(scene.pairs, axis=0)) == len(scene.pairs)
        assert scene.boxes.min() >= 0 and scene.boxes.max() < scene.width == scene.picture.width


def test_fewer_scenes_are_the_first_of_the_same_split(scenes):
    for first, second in zip(generate_scenes(RECIPE, load_items(), "train", 5), scenes, strict=False):
        assert first.to_dict() == second.to_dict()
        assert first.picture.tobytes() == second.picture.tobytes()
    assert len({scene.image for scene in scenes}) == len(scenes)


def test_relations_hold_in_the_mirrored_picture_and_with_their_inverses(scenes):
    vocabulary = RECIPE.vocabulary
    for scene in scenes:
        rows = set(scene.rows())
        depths = np.zeros(len(scene.labels))
        depths[[subject for subject, name, _ in rows if name == "behind"]] = 1
        mirrored = scene.boxes.copy()
        mirrored[:, [0, 2]] = scene.width - 1 - scene.boxes[:, [2, 0]]
        assert related(mirrored, depths) == {(s, vocabulary.mirrors.get(p, p), o) for s, p, o in rows}
        inverses = {(o, vocabulary.inverses.get(p), s) for s, p, o in rows}
        assert {row for row in inverses if row[1] in vocabulary.predicates} <= rows


def test_a_third_item_changes_the_relation_of_two_that_stay_put():
    top, base, middle = (10, 0, 29, 19), (10, 40, 29, 59), (10, 20, 29, 39)
    assert related([top, base], [0, 0]) == {(0, "floating above", 1), (1, "nearest to", 0)}
    assert related([top, base, middle], [0, 0, 0]) == {(0, "stacked above", 1), (0, "on", 2), (2, "on", 1)}


def test_the_item_in_front_shows_where_two_overlap():
    found = 0
    for scene in generate_scenes(RECIPE, squares(200, 200, 200), "train", 30):
        for front, _, back in (row for row in scene.rows() if row[1] == "in front of"):
            x1, y1 = np.maximum(scene.boxes[front, :2], scene.boxes[back, :2]).astype(int)
            assert scene.picture.getpixel((x1, y1)) == 200
            assert 120 in np.asarray(scene.picture.crop(tuple(scene.boxes[back])))
            found += 1
    assert found > 3


def test_a_split_shows_no_item_or_scrap_of_another():
    for scene in generate_scenes(RECIPE, squares(200, 200, 255), "train", 20):
        assert np.asarray(scene.picture).max() == 200


def test_recipes_that_cannot_be_drawn_are_refused():
    with pytest.raises(InputError, match="12 items do not fit"):
        generate_scenes(SceneRecipe(side=40, min_items=12), squares(200, 200, 200), "train", 1)
    with pytest.raises(InputError, match="min_items"):
        SceneRecipe.parse({"min_items": 13}, "mine.yaml")
    with pytest.raises(InputError, match="Did you mean 'validation'"):
        generate_scenes(RECIPE, load_items(), "validate")
