"""Against the real TF Serving, where it is installed."""

import base64
import http.client
import json
import shutil
import socket
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

import sgg_keras as sgg
from tests.support.c_loader import encoded
from tests.support.predicting import small_cnn
from tests.support.serving import assert_same_graphs

SERVER = shutil.which("tensorflow_model_server")
pytestmark = pytest.mark.skipif(SERVER is None, reason="tensorflow_model_server is not on PATH")


def call(port, path, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("POST" if body else "GET", f"/v1/models/canvas{path}", body and json.dumps(body))
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def wait_for(process, port, version):
    for _ in range(600):
        assert process.poll() is None, "the server has stopped"
        try:
            _, reply = call(port, f"/versions/{version}")
        except ConnectionError:
            reply = {}
        if [status["state"] for status in reply.get("model_version_status", ())] == ["AVAILABLE"]:
            return
        time.sleep(0.1)
    pytest.fail(f"version {version} did not load")


@pytest.fixture
def server(tmp_path):
    sgg.export(small_cnn(), tmp_path / "models")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--port=0", "--grpc_socket_path=grpc", f"--rest_api_port={port}", "--model_name=canvas"]
    with subprocess.Popen(
        [SERVER, *flags, f"--model_base_path={tmp_path / 'models'}"], cwd=tmp_path
    ) as process:
        try:
            wait_for(process, port, 1)
            yield process, port
        finally:
            process.terminate()


def test_rest_requests_and_a_new_version(server, tmp_path):
    process, port = server
    noise = np.random.default_rng(0).integers(0, 256, (2, 56, 56), np.uint8)
    files = [encoded(Image.fromarray(pixels)) for pixels in noise]
    instances = [{"image_bytes": {"b64": base64.b64encode(file).decode()}} for file in files]

    status, reply = call(port, ":predict", {"instances": [{"image_bytes": "text"}]})
    assert status == 400 and "no JPEG or PNG" in reply["error"]

    rows = call(port, ":predict", {"instances": instances})[1]["predictions"]
    columns = {
        name: np.array([row[name] for row in rows], object if name in ("labels", "predicates") else None)
        for name in rows[0]
    }
    assert_same_graphs(columns, sgg.load(small_cnn()).predict(files))

    question = instances[0] | {"subject": "unicorn", "predicate": "", "object": "bag"}
    reply = call(port, ":predict", {"signature_name": "ask", "instances": [question]})[1]
    assert reply["predictions"][0]["status"] == "unknown_word"

    sgg.export(small_cnn(), tmp_path / "models")
    wait_for(process, port, 2)
