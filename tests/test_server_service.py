"""`dga serve` as a service: signals and metrics."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote_from_bytes

import pytest
from fastapi import Response
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from test_server import DGA_NAME, ask, batch, connect, exchange, serving

import dga
from dga.model import SHIPPED, read_model
from dga.server import create_app

LOOKUP = f"/score?name={DGA_NAME}"
needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def samples(port, name):
    """Return a metric's values, each under the values of its labels in the labels' order."""
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(ask(port, "/metrics")[1].decode())
        for sample in family.samples
        if sample.name == f"dga_serve_{name}"
    }


def reload(process):
    process.send_signal(signal.SIGHUP)
    return process.stderr.readline()


@needs_signals
def test_reloads_under_load_drop_no_request_and_bad_files_change_nothing(tmp_path):
    model, allow = shutil.copy(SHIPPED, tmp_path / "site.dga"), tmp_path / "ours.txt"
    allow.write_text("example.org")
    stop = threading.Event()

    def client(number):
        answers = []
        with connect(port) as kept:
            while not stop.is_set():
                request = ("/score", batch([DGA_NAME] * 2000)) if number == 0 else (LOOKUP,)
                status, answer = exchange(kept, *request) if number % 2 else ask(port, *request)
                answers.append((status, len({r["verdict"] for r in answer.get("results", [answer])})))
        return answers

    with serving("--model", model, "--allow", allow) as (process, port), ThreadPoolExecutor(4) as pool:
        clients = pool.map(client, range(4))
        try:
            for allowed, verdict in [(DGA_NAME, "benign"), ("example.org", "dga")] * 3:
                allow.write_text(allowed)
                assert reload(process) == "dga: reloaded the model and allow lists\n"
                assert ask(port, LOOKUP)[1]["verdict"] == verdict
            info = samples(port, "model_info")

            allow.write_text(DGA_NAME)
            model.write_bytes(model.read_bytes()[:100_000])
            assert f"old model and allow lists stay: {model} is not a dga model" in reload(process)
            assert ask(port, LOOKUP)[1]["verdict"] == "dga"
            assert samples(port, "model_info") == info

            allow.write_text("example.org")
            shipped = read_model(SHIPPED)
            shipped.replace({"benign_scores": shipped.benign_scores * 0 + 1_000_000}).save(model)
            assert "reloaded" in reload(process)
            assert ask(port, LOOKUP)[1]["verdict"] == "benign"
            assert samples(port, "model_info") != info
        finally:
            stop.set()
        assert [set(answers) for answers in clients] == [{(200, 1)}] * 4
        assert (samples(port, "reloads_total"), samples(port, "failed_reloads_total")) == ({(): 7}, {(): 1})


@needs_signals
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_stop_lets_a_request_finish_and_does_not_wait_for_a_stalled_one(name):
    body = batch([DGA_NAME])
    with serving() as (process, port), connect(port) as finishing, connect(port) as stalled:
        for connection in finishing, stalled:
            connection.request("POST", "/score", body[:5], {"Content-Length": str(len(body))})
        assert ask(port, "/health")[0] == 200
        process.send_signal(getattr(signal, name))
        time.sleep(0.5)
        finishing.send(body[5:])
        assert json.load(finishing.getresponse())["results"][0]["verdict"] == "dga"
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 130)


def test_metrics_count_requests_and_names_and_hold_no_text_from_them():
    with serving() as (_, port):
        assert samples(port, "last_lookup_timestamp_seconds") == {(): 0}
        start = time.time()
        ask(port, LOOKUP)
        ask(port, "/score?other=1&name=wikipedia.org")
        ask(port, "/score", batch([DGA_NAME, "a.lan", None]))
        ask(port, "/score", b"{")
        ask(port, f"/{DGA_NAME}")
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(f"{DGA_NAME} /score HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            assert b" 405 " in client.recv(100)
        assert samples(port, "requests_total") == {
            ("metrics", "200"): 1,
            ("score", "200"): 2,
            ("batch", "200"): 1,
            ("batch", "422"): 1,
            ("other", "404"): 1,
            ("other", "405"): 1,
        }
        assert samples(port, "names_total") == {("dga",): 2, ("benign",): 1, ("skipped",): 1, ("invalid",): 1}
        assert samples(port, "request_duration_seconds_count")["score",] == 2
        assert start <= samples(port, "last_lookup_timestamp_seconds")[()] <= time.time()
        assert DGA_NAME.encode() not in ask(port, "/metrics")[1]


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
def test_promtool_accepts_the_metrics():
    with serving() as (_, port):
        ask(port, LOOKUP)
        text = ask(port, "/metrics")[1]
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def get_score(app, query):
    """Return the status, headers and body with which an application answers GET /score."""
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "GET", "path": "/score", "query_string": query, "headers": []}
    asyncio.run(app(scope, asyncio.Event().wait, send))
    return sent[0]["status"], sent[0]["headers"], json.loads(sent[1]["body"])


@pytest.fixture(scope="module")
def app():
    return create_app(dga.Detector())


QUERY_PARTS = st.sampled_from(
    [b"%", b"+", b"=", b";", b"%26", b"%C3%BC", b"\xfc", DGA_NAME.encode(), b"a.de"]
)


@given(parts=st.lists(QUERY_PARTS | st.binary(max_size=4).map(lambda raw: quote_from_bytes(raw).encode())))
def test_the_fast_route_answers_as_the_router_does(app, parts):
    query = b"name=" + b"".join(parts)
    assert get_score(app, query) == get_score(app, query + b"&other=1")


def test_a_callers_middleware_runs_before_the_fast_route():
    app = create_app(dga.Detector())
    app.add_middleware(lambda app: Response("{}", 401))
    assert get_score(app, b"name=a.com")[0] == 401
