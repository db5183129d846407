import json

import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.training.distribution import share
from sgg_keras.training.fitting import fit
from tests.support.tiny_search import free_port, python, task_file
from tests.support.tiny_tasks import SQUAT, stacked_file

HOST = """
import sys
import numpy as np
import sgg_keras as sgg
from sgg_keras.training import distribution

task, out, record = sys.argv[1:]
models, seen = [], []
start, share = distribution.Replicas.__init__, distribution.share

def starting(self, task, model):
    models.append(model)
    start(self, task, model)

def sharing(*arguments):
    import tensorflow as tf
    batch = share(*arguments)
    tf.numpy_function(lambda images: seen.extend(images.copy()), [batch[0]["image"]], [])
    return batch

distribution.Replicas.__init__, distribution.share = starting, sharing
sgg.train(task, out)
np.savez(record, seen=seen, weights=np.concatenate([w.ravel() for w in models[0].get_weights()]))
"""
DEVICES = """
import json, pathlib, sys
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import sgg_keras as sgg
from sgg_keras.training import distribution
from sgg_keras.training import fitting

task = sgg.load_task("squat", sys.argv[1], json.loads(sys.argv[2]))
_, history = fitting.fit(task, pathlib.Path(sys.argv[3]))
print(json.dumps([distribution.strategy().num_replicas_in_sync, [row["loss"] for row in history]]))
"""


def test_two_hosts_share_the_data_and_end_alike_and_only_the_chief_writes(tmp_path):
    task = task_file(tmp_path, {"epochs": 8, "validate_every": 8})
    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}

    def host(index):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        return python("-c", HOST, task, tmp_path / f"run{index}", tmp_path / f"{index}.npz", TF_CONFIG=config)

    with host(0) as chief, host(1) as worker:
        alone = sgg.train(task, tmp_path / "alone")
        for process in (chief, worker):
            errors = process.communicate(timeout=240)[1]
            assert process.returncode == 0, errors
    first, second = (np.load(tmp_path / f"{index}.npz") for index in range(2))
    assert len(first["seen"]) == len(second["seen"]) == 8 * 640 / 2
    assert not {image.tobytes() for image in first["seen"]} & {image.tobytes() for image in second["seen"]}
    np.testing.assert_array_equal(first["weights"], second["weights"])
    together = json.loads((tmp_path / "run0" / "metrics.json").read_text())
    assert together["subject_accuracy"] > 0.35
    assert together["subject_accuracy"] == pytest.approx(alone["subject_accuracy"], abs=0.07)
    assert together["history"][-1]["loss"] == pytest.approx(alone["history"][-1]["loss"], rel=0.1)
    assert not (tmp_path / "run1").exists()


def test_squat_learns_on_two_local_devices_as_on_one(tmp_path):
    data = stacked_file(tmp_path / "scenes.jsonl")
    overrides = SQUAT | {"model.layers": 0, "training.epochs": 4, "training.validate_every": 4}
    overrides |= {"model.dropout": 0}  # Its masks differ between one device and two.
    with python("-c", DEVICES, data, json.dumps(overrides), tmp_path / "two") as process:
        _, history = fit(sgg.load_task("squat", data, overrides), tmp_path / "one")
        out, errors = process.communicate(timeout=240)
    assert process.returncode == 0, errors
    replicas, losses = json.loads(out)
    assert replicas == 2
    assert losses == pytest.approx([row["loss"] for row in history], rel=0.1)
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize(("size", "shares"), [(5, [[0, 3], [1, 4], [2]]), (2, [[0], [1], [0]])])
def test_no_replica_gets_an_empty_share(size, shares):
    assert [np.array(share({"x": np.arange(size)}, index, 3)["x"]).tolist() for index in range(3)] == shares
