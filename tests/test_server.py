"""`dga serve`, over a real loopback socket."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict
from http.client import HTTPConnection
from urllib.parse import quote

import pytest

import dga
from dga.cli import run
from dga.server import MAX_BYTES, MAX_NAMES

DGA_NAME, ALLOWED = "xjkqwzrtplmvbn.com", "qzvkxwjhbfdgpt.com"
NAMES = [
    DGA_NAME,
    ALLOWED,
    "wikipedia.org",
    "bücher.de",
    "a.lan",
    "",
    "a\0<b>",
    f"hxxp://{DGA_NAME}/a?b=c&d#e",
]


@contextmanager
def serving(*options):
    """Yield the process, and the port that it picked on its default address."""
    command = [sys.executable, "-m", "dga", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            first_line = process.stderr.readline()
            found = re.search(r"listening on http://127\.0\.0\.1:(\d+)", first_line)
            assert found, first_line
            yield process, int(found[1])
        finally:
            process.kill()


@pytest.fixture(scope="module")
def port(tiny_model, tmp_path_factory):
    allowed = tmp_path_factory.mktemp("server") / "ours.txt"
    allowed.write_text(ALLOWED)
    with serving("--model", tiny_model, "--fpr", 0.01, "--allow", allowed) as (_, port):
        yield port


@pytest.fixture(scope="module")
def expected(tiny_model):
    detector = dga.Detector(tiny_model, 0.01, [ALLOWED])
    return lambda names: [asdict(result) for result in detector.score_many(names)]


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port, timeout=120))


def exchange(connection, path, body=None):
    connection.request("GET" if body is None else "POST", path, body)
    response = connection.getresponse()
    is_json = response.headers["content-type"] == "application/json"
    return response.status, json.load(response) if is_json else response.read()


def ask(port, path, body=None):
    with connect(port) as connection:
        return exchange(connection, path, body)


def batch(names):
    return json.dumps({"names": names}).encode()


def test_single_look_ups_equal_the_librarys(port, expected):
    assert [ask(port, f"/score?name={quote(name)}") for name in NAMES] == [(200, r) for r in expected(NAMES)]


@pytest.mark.parametrize("names", [[], [*NAMES, None, DGA_NAME]])
def test_a_batch_equals_the_librarys(port, expected, names):
    assert ask(port, "/score", batch(names)) == (200, {"results": expected(names)})


def test_health(port):
    assert ask(port, "/health") == (200, {"status": "ok", "version": dga.__version__, "fpr": 0.01})


def test_a_look_up_needs_a_name_and_bad_bytes_are_not_benign(port):
    assert ask(port, "/score") == (422, {"detail": "query.name: Field required"})
    assert ask(port, "/score?name=%ff%ed%a0%80.com")[1]["verdict"] == "invalid"


BAD_BODIES = {
    "empty": (b"", "Invalid JSON"),
    "cut short": (b'{"names": ["a.com"', "Invalid JSON"),
    "not UTF-8": (b'{"names": ["\xff.com"]}', "Invalid JSON"),
    "lone surrogate": (rb'{"names": ["\udc80.com"]}', "surrogate"),
    "deep nesting": (b'{"names": ' + b"[" * 100_000, "recursion limit"),
    "bare list": (b'["a.com"]', "should be an object"),
    "other key": (b'{"domains": []}', "names: Field required"),
    "one string": (b'{"names": "a.com"}', "names: Input should be a valid array"),
    "number": (b'{"names": ["a.com", NaN]}', "names.1: Input should be a valid string"),
}


@pytest.mark.parametrize("kind", BAD_BODIES)
def test_a_bad_body_is_refused_with_its_cause(port, kind):
    body, cause = BAD_BODIES[kind]
    status, answer = ask(port, "/score", body)
    assert status == 422
    assert cause in answer["detail"]


def test_a_full_batch_of_the_longest_names_fits_and_one_more_does_not(port):
    longest = ".".join(["a" * 63] * 3 + ["b" * 57, "com"])
    status, answer = ask(port, "/score", batch([longest] * MAX_NAMES))
    assert (status, len(answer["results"])) == (200, MAX_NAMES)
    status, answer = ask(port, "/score", batch(["a.com"] * (MAX_NAMES + 1)))
    assert (status, str(MAX_NAMES) in answer["detail"]) == (413, True)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(MAX_BYTES, 200), (MAX_BYTES + 1, 413)])
def test_the_body_is_limited(port, chunked, size, status):
    body = batch([DGA_NAME]).ljust(size)
    assert ask(port, "/score", iter([body[:1000], body[1000:]]) if chunked else body)[0] == status


def test_a_huge_body_is_refused_before_it_ends(port):
    with connect(port) as connection:
        connection.request("POST", "/score", b" " * (MAX_BYTES + 1), {"Content-Length": str(1 << 40)})
        response = connection.getresponse()
        assert (response.status, "4 MiB" in json.load(response)["detail"]) == (413, True)


def test_concurrent_clients_each_get_their_own_answers(port, expected, tiny_corpus):
    def client(number):
        names = tiny_corpus.fresh_benign[number::32] + tiny_corpus.fresh_dga["hexer"][number::32]
        results = expected(names)
        with connect(port) as connection:
            for name, result in zip(names[-8:], results[-8:], strict=True):
                assert exchange(connection, f"/score?name={name}") == (200, result)
                assert exchange(connection, "/score", batch(names)) == (200, {"results": results})

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(client, range(32)))


def test_the_openapi_page_loads_everything_from_the_server(port):
    page = ask(port, "/docs")[1].decode()
    assert "//" not in page
    assert '"validatorUrl": null' in page
    parts = re.findall(r"""(?:src=|href=|url: )["'](.+?)["']""", page)
    assert {part.rpartition(".")[2] for part in parts} >= {"js", "css", "json"}
    assert {ask(port, part)[0] for part in parts} == {200}


def test_the_openapi_documents_example_works(port):
    operation = ask(port, "/openapi.json")[1]["paths"]["/score"]["post"]
    (names,) = operation["requestBody"]["content"]["application/json"]["schema"]["properties"]["names"][
        "examples"
    ]
    assert [result["verdict"] for result in ask(port, "/score", batch(names))[1]["results"]] == [
        "benign",
        "dga",
    ]


def test_a_busy_port_is_one_line(cli, port, tiny_model):
    done = cli("serve", "--port", port, "--model", tiny_model)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"cannot listen on 127.0.0.1 port {port}" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_it_logs_no_look_up_and_stops_quietly(tiny_model):
    with serving("--model", tiny_model) as (process, port):
        with socket.create_connection(("127.0.0.1", port)) as disconnecting:
            disconnecting.sendall(b"POST /score HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        assert ask(port, f"/score?name={DGA_NAME}")[0] == 200
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=120) == ("", "")


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert run(["serve", "--port", "0"]) == 2
    assert "[serve]" in capsys.readouterr().err
