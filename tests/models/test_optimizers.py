import keras
import numpy as np
import pytest
import tensorflow as tf

from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.optimizers import FitSchedule
from sgg_keras.models.relation_model import RelationModel


class Line(RelationModel):
    def __init__(self):
        inputs = {"x": keras.Input((1,), name="x")}
        super().__init__(
            inputs, {"y": keras.layers.Dense(1)(inputs["x"])}, Vocabulary(("a",), ("b",)), "line"
        )

    def loss_of(self, targets, outputs):
        return keras.ops.mean((targets["y"] - outputs["y"]) ** 2)


def arrays(count):
    return {"x": np.ones((count, 1), "float32")}, {"y": np.ones((count, 1), "float32")}


def batches(count):
    return tf.data.Dataset.from_tensor_slices(arrays(count)).batch(2)


# Each makes three steps an epoch.
INPUTS = {
    "arrays": lambda: (arrays(70), {}),
    "arrays less validation": lambda: (arrays(12), {"batch_size": 2, "validation_split": 0.5}),
    "tf.data": lambda: ((batches(6),), {}),
    "tf.data of unknown length": lambda: ((batches(6).filter(lambda *_: True),), {}),
    "endless tf.data": lambda: ((batches(6).repeat(),), {"steps_per_epoch": 3}),
    "generator": lambda: (((arrays(2) for _ in range(3)),), {}),
}


@pytest.mark.filterwarnings("ignore:Your input ran out of data")
@pytest.mark.parametrize("kind", INPUTS)
def test_every_fit_follows_the_cosine(kind):
    model, rates = Line(), []
    model.compile(optimizer=keras.optimizers.SGD(FitSchedule(0.1)), jit_compile=False)

    class Watch(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            rates.append(float(model.optimizer.learning_rate))

    for _ in range(2):
        data, options = INPUTS[kind]()
        before = model.get_weights()[0]
        model.fit(*data, epochs=3, callbacks=[Watch()], verbose=0, **options)
        assert model.get_weights()[0] != before
    assert rates == pytest.approx([0.1, 0.075, 0.025] * 2)
    assert int(model.optimizer.iterations) == 18
