import pytest

import sgg_keras as sgg
from sgg_keras.search.space import OWN_BLOCKS, load_space, short_names
from sgg_keras.settings import read_yaml, shipped
from sgg_keras.tasks.config import parse_config
from tests.support.tiny_search import task_file


def config_of(name):
    return parse_config(read_yaml(shipped("configs")[name]), name)


@pytest.mark.parametrize("name", shipped("configs"))
def test_every_task_has_a_space_that_fits_it(name):
    config = config_of(name)
    space = load_space(config)
    choices = space.choices(config, ())
    assert all(len(values) > 1 for values in choices.values())
    assert (
        config.with_overrides({key: values[0] for key, values in choices.items() if values[0] != OWN_BLOCKS})
        == config
    )
    assert config.with_overrides(space.trial_overrides) != config


def test_the_papers_space_is_its_table_and_outlasts_the_epochs_at_chance():
    config = config_of("spatial_three_objects_paper")
    space = load_space(config)
    choices = {key: set(values) for key, values in space.choices(config, ()).items()}
    for block in range(3):
        assert choices[f"model.blocks.{block}.filters"] == {32, 64, 128}
        assert choices[f"model.blocks.{block}.kernel"] == {3, 5, 11}
    assert choices["training.batch_size"] == {1, 32, 64, config.data.recipe.counts.train}
    assert space.min_epochs > 5


def test_multiples_keep_their_type_and_fixed_keys_are_left_out(tmp_path):
    parameters = {"training.batch_size": {"times": [0.5, 1]}, "model.dense.0": [8], "model.dropout": [0.5]}
    config = sgg.load_task(task_file(tmp_path, parameters=parameters)).config
    assert load_space(config).choices(config, ["model.dense", "model.dropout"]) == {
        "training.batch_size": [32, 16]
    }


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"parameters": {"training.learning_rat": [1]}}, "Did you mean 'learning_rate'"),
        ({"parameters": {"training.batch_size": [0]}}, "greater than 0"),
        ({"parameters": {"training.optimizer": {"times": [2]}}}, "List values"),
        ({"parameters": {"model.blocks.7.kernel": [3]}}, "no part '7'"),
        ({"parameters": {"model.dropout": []}}, "model.dropout"),
        ({"trial_overrides": {"training.epoch_siz": 3}}, "Did you mean 'epoch_size'"),
        ({"min_epochs": 5}, "must not exceed"),
        ({"minute": 5}, "Did you mean 'minutes'"),
    ],
)
def test_a_faulty_space_is_refused_before_anything_is_written(tmp_path, space, words):
    with pytest.raises(sgg.InputError, match=words):
        sgg.tune(task_file(tmp_path, **space), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_poor_start_is_searched_over_whole_networks():
    config = sgg.load_task("spatial_two_objects", overrides={"model.blocks": [{"filters": 8}]}).config
    choices = load_space(config).choices(config, ())
    deepest = config.with_overrides({key: values[-1] for key, values in choices.items()})
    assert [block.filters for block in deepest.model.blocks][::3] == [24, 48, 96, 128]
    assert not any("blocks" in key for key in load_space(config).choices(config, ["model.blocks"]))


def test_keys_are_shown_by_the_shortest_ending_that_tells_them_apart():
    keys = ["model.blocks.0.kernel", "model.blocks.1.kernel", "model.dense.0", "training.seed"]
    assert list(short_names(keys).values()) == ["blocks.0.kernel", "blocks.1.kernel", "dense.0", "seed"]


@pytest.mark.parametrize("fixed", ["model.blocks.0.filters", "model.blocks.depth"])
def test_a_search_keeps_what_is_set_among_the_blocks(fixed):
    config = config_of("spatial_two_objects")
    assert not any("blocks" in key for key in load_space(config).choices(config, [fixed]))
