import os
import re
import signal
import socket

import pytest
from keras_tuner.engine.trial import Trial

import sgg_keras as sgg
from sgg_keras.search import workers as search_workers
from tests.support.tiny_search import free_port, python, saved_search, task_file, wait_for


def test_a_chief_and_two_workers_finish_although_one_is_killed_in_mid_trial(cli, tmp_path, monkeypatch):
    task = task_file(tmp_path, parameters={"training.learning_rate": {"times": [0.5]}})
    command = ("tune", task, "--out", tmp_path / "run", "--json")
    chief = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": str(free_port())}
    for name, value in (chief | {"KERASTUNER_TUNER_ID": "chief"}).items():
        monkeypatch.setenv(name, value)
    notes, lost, run_trials = [], [], search_workers.run_trials
    monkeypatch.setattr(search_workers.logger, "info", lambda words, *values: notes.append(words % values))

    def leave_the_trials_to_the_workers(oracle, *arguments):
        wait_for(lambda: "local1" in oracle.ongoing_trials)
        lost.append(oracle.ongoing_trials["local1"].trial_id)
        os.kill(int(re.search(r"process (\d+)", " ".join(notes))[1]), signal.SIGKILL)
        wait_for(lambda: "local1" not in oracle.ongoing_trials)
        gate.append(True)
        wait_for(lambda: lost[0] in oracle.end_order)
        run_trials(oracle, *arguments)

    # The other worker gets no trial before the kill, however early it is ready.
    gate, create_trial = [], search_workers.SearchOracle.create_trial

    def gated(oracle, name):
        idle = name == "remote" and not gate
        return Trial(oracle.get_space(), status="IDLE") if idle else create_trial(oracle, name)

    monkeypatch.setattr(search_workers.SearchOracle, "create_trial", gated)
    monkeypatch.setattr(search_workers, "run_trials", leave_the_trials_to_the_workers)
    with python("-m", "sgg_keras", *command, KERASTUNER_TUNER_ID="remote") as remote:
        outcome = cli(*command, "--workers", 2)
        assert remote.communicate(timeout=120)[0] == ""
        assert remote.returncode == outcome.status == 0
    state = saved_search(tmp_path / "run")
    assert "local1 has died" in outcome.err
    assert state["attempts"][lost[0]] == 2
    assert all(trial["score"] > 0 for trial in state["trials"])


def test_the_chief_listens_on_loopback_unless_told_otherwise():
    with search_workers._serving(None) as (host, port):
        assert host == "127.0.0.1"
        assert port > 0


def test_a_worker_without_a_chief_gives_up(tmp_path, monkeypatch):
    monkeypatch.setenv("KERASTUNER_ORACLE_IP", "127.0.0.1")
    with pytest.raises(sgg.InputError, match="set KERASTUNER_ORACLE_PORT"):
        sgg.tune(task_file(tmp_path), out=tmp_path / "run")
    monkeypatch.setenv("KERASTUNER_TUNER_ID", "tuner1")
    monkeypatch.setattr(search_workers, "_PATIENCE_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("KERASTUNER_ORACLE_PORT", str(mute.getsockname()[1]))
        with pytest.raises(ConnectionError, match="The chief at"):
            sgg.tune(task_file(tmp_path), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
