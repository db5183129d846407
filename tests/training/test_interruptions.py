"""Whatever ends `train` or `tune`, the same command finishes it, and nothing that was done is lost."""

import json
import os
import random
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.models.storage import read_model
from sgg_keras.training import fitting, run_folder
from sgg_keras.training.epochs import Epochs
from tests.support.tiny_search import python, saved_search, task_file, wait_for

resource = pytest.importorskip("resource")
EPOCHS = 12


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return task_file(tmp_path_factory.mktemp("task"), {"epochs": EPOCHS, "validate_every": 2})


@pytest.fixture(scope="module")
def assert_as_unbroken(task):
    sgg.train(task, task.parent / "unbroken")
    expected = read_model(task.parent / "unbroken").get_weights()

    def check(run):
        for weights, unbroken in zip(read_model(run).get_weights(), expected, strict=True):
            np.testing.assert_array_equal(weights, unbroken)
        assert not list(run.rglob(".partial-*"))

    return check


def kill_soon_after(process, condition):
    wait_for(lambda: process.poll() is not None or condition())
    time.sleep(random.Random(0).uniform(0, 0.2))
    assert process.poll() is None, process.communicate()
    process.kill()


def at_epoch(monkeypatch, number, action):
    """Calls `action` with the model, once, as that epoch begins."""
    begin, pending = Epochs.on_epoch_begin, [action]

    def beginning(self, epoch, logs=None):
        begin(self, epoch, logs)
        if epoch + 1 == number and pending:
            pending.pop()(self.model)

    monkeypatch.setattr(Epochs, "on_epoch_begin", beginning)


def test_a_killed_training_resumes_to_the_very_same_model(cli, task, tmp_path, assert_as_unbroken):
    with python("-m", "sgg_keras", "train", task, "--out", tmp_path) as process:
        kill_soon_after(process, (tmp_path / fitting.CHECKPOINTS / fitting.LATEST).exists)
    assert "Resuming after epoch" in cli("train", task, "--out", tmp_path).err
    assert_as_unbroken(tmp_path)


def test_a_killed_search_keeps_its_trials_and_retries_the_broken_one(cli, tmp_path):
    run = tmp_path / "run"
    arguments = (task_file(tmp_path, parameters={"model.dropout": [0.0]}), "--out", run)

    def in_a_later_trial():
        state = saved_search(run) if (run / "search" / "trials.json").exists() else {}
        return state.get("end_order") and state["ongoing_trials"]

    with python("-m", "sgg_keras.tune", *arguments) as process:
        kill_soon_after(process, in_a_later_trial)
    before = saved_search(run)
    assert cli("tune", *arguments).status == 0
    after = saved_search(run)
    assert after["trials"][0] == before["trials"][0]
    assert after["attempts"][before["ongoing_trials"]["chief"]] == 2
    assert after["seconds"] > before["seconds"]
    assert all(trial["score"] > 0 for trial in after["trials"])


def press_ctrl_c(_):
    """A background job inherits an ignored SIGINT, so the usual handler is put in place first."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)


def test_ctrl_c_and_a_full_disk_lose_nothing(cli, task, tmp_path, monkeypatch, assert_as_unbroken):
    command, limits = ("train", task, "--out", tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    at_epoch(monkeypatch, 3, press_ctrl_c)
    assert cli(*command).status == 130
    # The system then fails a write in the middle of the checkpoint, as on a full disk.
    at_epoch(monkeypatch, 5, lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1])))
    try:
        full = cli(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (full.status, "Resuming after epoch 2" in full.err, "File too large" in full.err) == (
        2,
        True,
        True,
    )
    assert "Resuming after epoch 4" in cli(*command).err
    assert_as_unbroken(tmp_path)


def test_ctrl_c_is_no_failed_trial(cli, task, tmp_path, monkeypatch):
    at_epoch(monkeypatch, 1, press_ctrl_c)
    assert cli("tune", task, "--out", tmp_path).status == 130
    assert saved_search(tmp_path)["end_order"] == []


@pytest.mark.parametrize("command", ["train", "tune"])
def test_a_read_only_folder_is_named(cli, task, command, monkeypatch):
    claim, user = Path.mkdir, os.geteuid()

    def unprivileged(path, *arguments, **options):
        """Root may write anywhere."""
        os.seteuid(user or 65534)
        try:
            claim(path, *arguments, **options)
        finally:
            os.seteuid(user)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o555)
        monkeypatch.setattr(Path, "mkdir", unprivileged)
        outcome = cli(command, task, "--out", Path(folder) / "run")
    device, error = outcome.err.splitlines()
    assert device.startswith("Training on the")
    assert (outcome.status, error) == (2, f"Error: [Errno 13] Permission denied: '{folder}/run'")


@pytest.mark.parametrize("command", ["train", "tune"])
def test_a_second_command_on_a_folder_is_refused(cli, task, tmp_path, command):
    with run_folder.claimed(tmp_path, sgg.load_task(task), "train"):
        outcome = cli(command, task, "--out", tmp_path)
    assert (outcome.status, "Another command is using" in outcome.err) == (2, True)


def test_a_diverging_loss_keeps_the_best_model(cli, task, tmp_path, monkeypatch):
    def blow_up(model):
        for weight in model.trainable_weights:
            weight.assign(weight.numpy() * 1e38)

    at_epoch(monkeypatch, 4, blow_up)
    outcome = cli("train", task, "--out", tmp_path, "--json")
    assert "diverged in epoch 4, so the best earlier model is kept" in outcome.err
    kept = sgg.load_task(task).evaluate(read_model(tmp_path), "validation")
    assert kept["subject_accuracy"] == json.loads(outcome.out)["history"][1]["score"]


def test_a_run_that_failed_at_its_start_leaves_its_folder_to_the_corrected_command(cli, task, tmp_path):
    command = ("train", task, "--out", tmp_path, "--set", "training.epochs=1", "--set")
    assert "Lower training.learning_rate" in cli(*command, "training.learning_rate=1.0e+38").err
    assert cli(*command, "training.learning_rate=0.01").status == 0


def test_a_damaged_checkpoint_is_named(cli, task, tmp_path):
    with run_folder.claimed(tmp_path, sgg.load_task(task), "train"):
        (tmp_path / fitting.CHECKPOINTS).mkdir()
        (tmp_path / fitting.CHECKPOINTS / fitting.LATEST).write_bytes(b"PK\x03\x04")
    assert f"{fitting.LATEST} is damaged" in cli("train", task, "--out", tmp_path).err
