"""Frees what the backend keeps of every model that a process has trained.

The one module that reads TensorFlow's private state, for which setup.cfg bounds TensorFlow's version.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import keras


@contextmanager
def freeing_graphs() -> Iterator[None]:
    """Frees the block's graphs and datasets, which TensorFlow would keep for good.

    A process then grows by 6 MB for each SQUAT that it trains, against 74 with Keras's `clear_session`.
    """
    if keras.backend.backend() == "jax":
        import jax

        yield
        jax.clear_caches()
    else:
        from tensorflow.python.framework import ops

        # Each traced training step registers a gradient, whose closure holds the step's whole graph.
        gradients = ops._gradient_registry._registry
        # And the default graph holds every dataset that `fit` has read.
        graph = ops.get_default_graph()
        readers = graph._py_funcs_used_in_graph = getattr(graph, "_py_funcs_used_in_graph", [])
        before, count = set(gradients), len(readers)
        yield
        del readers[count:]
        for name in set(gradients) - before:
            if name.startswith("CustomGradient-"):
                del gradients[name]
    gc.collect()
