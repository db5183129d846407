"""A search over several processes or hosts, by keras-tuner's chief, its workers and its protocol.

The chief runs trials unless local workers do, so a search ends even if all die. All share its folder.
Only this module imports `keras_tuner.src`: the protocol has no public name. setup.cfg bounds its version.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
from keras_tuner.src import protos
from keras_tuner.src.distribute import oracle_chief, oracle_client

from sgg_keras.compiling import gpu_count
from sgg_keras.errors import InputError
from sgg_keras.processor import core_count, preferring_onednn
from sgg_keras.search.oracle import SearchOracle
from sgg_keras.search.space import SearchSpace
from sgg_keras.search.trials import POLL_SECONDS, run_trials
from sgg_keras.tasks.loading import load_task
from sgg_keras.tasks.task import Task
from sgg_keras.training import run_folder

logger = logging.getLogger(__name__)

_HOST, _PORT, _TUNER_ID = "KERASTUNER_ORACLE_IP", "KERASTUNER_ORACLE_PORT", "KERASTUNER_TUNER_ID"
_LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 300
_FAREWELL_SECONDS = 2
_SHORTEST_SHARED_SECONDS = 25
# Each takes a gigabyte, and Hyperband's later rounds have work for few.
_MOST_DEFAULT_WORKERS = 4


def is_worker() -> bool:
    """Whether keras-tuner's environment variables make this process a worker."""
    given = [name for name in (_HOST, _PORT, _TUNER_ID) if os.environ.get(name)]
    if _HOST in given and len(given) < 3:
        raise InputError(f"{_HOST} is set, so set {_PORT} and {_TUNER_ID} too.")
    return _HOST in given and "chief" not in os.environ[_TUNER_ID]


def default_workers(space: SearchSpace) -> int:
    """One for each GPU or core where trials are timed, unless the search is over before they have started."""
    if not space.epoch_share or space.search_seconds < _SHORTEST_SHARED_SECONDS or os.environ.get(_HOST):
        return 1
    return min(len(_gpus()) or core_count(), _MOST_DEFAULT_WORKERS)


def share_gpus() -> None:
    """Otherwise the first process takes all of a GPU's memory. It has no effect once the backend uses one."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def lead(oracle: SearchOracle, task: Task, folder: Path, workers: int) -> None:
    """Runs the search to its end, here or in several `workers`, and on any hosts that join."""
    with ExitStack() as stack:
        processes = []
        if workers > 1 or os.environ.get(_HOST):
            run_folder.write_config(folder, task)
            address = stack.enter_context(_serving(oracle))
            for index in range(workers if workers > 1 else 0):
                own = {_HOST: address[0], _PORT: str(address[1])} | _devices(index, workers)
                processes.append(stack.enter_context(_local_worker(oracle, f"local{index + 1}", own, folder)))
        # Beside workers, the chief's threads would take time from their trials.
        while any(process.poll() is None for process in processes) and not oracle.is_over():
            time.sleep(POLL_SECONDS)
        run_trials(oracle, "chief", task, folder)
        while not oracle.is_settled():
            time.sleep(POLL_SECONDS)
            run_trials(oracle, "chief", task, folder)
        patience = time.monotonic() + _FAREWELL_SECONDS
        while oracle.tuner_ids and time.monotonic() < patience:
            time.sleep(POLL_SECONDS)


def follow(folder: Path) -> None:
    """Runs trials for the chief that the environment names, on the task that it wrote into `folder`."""
    # keras-tuner would wait an hour, and has no argument for it.
    oracle_client.TIMEOUT = _PATIENCE_SECONDS
    chief = oracle_client.OracleClient(None)
    try:
        chief.get_space()
        if not (folder / run_folder.CONFIG).is_file():
            raise InputError(
                f"The chief's search is not in {folder.parent}. Pass its shared folder with --out."
            )
        task = run_folder.as_recorded(folder.parent, load_task(folder / run_folder.CONFIG))
        run_trials(chief, os.environ[_TUNER_ID], task.learning_stage(), folder)
    except grpc.RpcError as error:
        raise ConnectionError(
            f"The chief at {os.environ[_HOST]}:{os.environ[_PORT]} has finished or failed: {error.details()}"
        ) from None
    logger.info("The search is over. The chief trains the winner.")


@contextmanager
def _serving(oracle: SearchOracle) -> Iterator[tuple[str, int]]:
    """keras-tuner's own `start_server` blocks, and waits for dead workers for ever."""
    host, port = (os.environ[_HOST], os.environ[_PORT]) if os.environ.get(_HOST) else (_LOOPBACK, "0")
    server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.so_reuseport", 0)])
    protos.get_service_grpc().add_OracleServicer_to_server(oracle_chief.OracleServicer(oracle), server)
    try:
        bound = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise InputError(
            f"Cannot listen on {host}:{port}. Check {_HOST}, or choose another {_PORT}."
        ) from None
    server.start()
    logger.info("The chief is listening on %s:%d.", host, bound)
    try:
        yield host, bound
    finally:
        server.stop(POLL_SECONDS).wait()


@contextmanager
def _local_worker(
    oracle: SearchOracle, name: str, own: dict[str, str], folder: Path
) -> Iterator[subprocess.Popen[bytes]]:
    with preferring_onednn():
        environment = {**os.environ, **own, _TUNER_ID: name, "no_grpc_proxy": own[_HOST]}
    log, dismissed = folder / f"{name}.log", threading.Event()

    def watch() -> None:
        if process.wait() and not dismissed.is_set():
            logger.warning("Worker %s has died, and the search goes on without it. See %s", name, log)
            oracle.release(name)

    with (
        log.open("ab") as output,
        subprocess.Popen(
            [sys.executable, "-m", __name__, str(folder)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=environment,
            # Ctrl-C is for the chief, which then ends its workers.
            start_new_session=True,
        ) as process,
    ):
        logger.info("Worker %s is process %d.", name, process.pid)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield process
        finally:
            dismissed.set()
            process.kill()


def _devices(index: int, workers: int) -> dict[str, str]:
    """The environment that gives a worker its share of the cores, and the GPUs in turn."""
    threads = os.environ.get("TF_NUM_INTRAOP_THREADS", str(max(1, core_count() // workers)))
    own = {"TF_NUM_INTRAOP_THREADS": threads, "TF_NUM_INTEROP_THREADS": threads}
    return own | ({"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]} if (gpus := _gpus()) else {})


def _gpus() -> list[str]:
    """As `CUDA_VISIBLE_DEVICES` names them."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (named.split(",") if named else list(map(str, range(gpu_count()))))[: gpu_count()]


def _exit_with_the_chief() -> None:
    """The pipe on standard input closes however the chief dies."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_the_chief, daemon=True).start()
    follow(Path(sys.argv[1]))
