import _thread
import gzip
import io
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
import zipfile
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from typer.testing import CliRunner

from dga import readers
from dga.catalogue import CHOICES, Feed, find_feed, load_catalogue
from dga.cli.feeds import app
from dga.errors import DgaError, InputError
from dga.fetch import FetchError, fetch

OLD = b"old-one.example\nold-two.example\n"
NEW = b"".join(b"name%d.example\n" % number for number in range(2000))
SECRET = "s3cr3t/k+y"
ESCAPED_SECRET = "s3cr3t%2Fk%2By"
ENTRY = '[mine]\nurl = "http://127.0.0.1/feed"\nholds = "dga"\n'


def reply(body=b"", status=200, **headers):
    """The bytes of an HTTP reply. A header set to None is left out."""
    headers = {"Content_Length": len(body), "Connection": "close"} | headers
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items() if value is not None]
    return f"HTTP/1.1 {status} Status\r\n{''.join(lines)}\r\n".encode() + body


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("feed.csv", content)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self)
        script = self.server.script
        answer = script.pop(0) if len(script) > 1 else script[0]
        with suppress(OSError):
            for part in [answer] if isinstance(answer, bytes) else answer():
                self.wfile.write(part)


class Server(ThreadingHTTPServer):
    """Plays the replies in `script`, repeating the last, and keeps the requests in `seen`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = [reply(NEW)]
        self.seen = []
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def feed(self, path="/feed", **keys):
        return Feed("mine", self.url + path, "dga", **keys)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def other_server():
    with Server() as server:
        yield server


@pytest.fixture(autouse=True)
def own_file(tmp_path, monkeypatch):
    path = tmp_path / "feeds.toml"
    path.touch()
    monkeypatch.setenv("DGA_FEEDS", str(path))
    monkeypatch.setenv("DGA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KEY", SECRET)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("dga.fetch.RETRY_PAUSES", (0, 0))
    return path


@pytest.fixture
def good_copy(server):
    server.script = [reply(OLD, ETag='"v1"', Last_Modified="Fri, 01 Jan 2027 00:00:00 GMT")]
    path = fetch(server.feed())
    server.seen.clear()
    return path


def test_shipped_entries_are_complete():
    for feed in load_catalogue().values():
        assert feed.description and feed.terms and feed.homepage
        assert feed.url.startswith("https://")
        assert bool(feed.variables) == (feed.access in ("account", "paid"))


def test_the_reader_knows_every_format():
    assert set(CHOICES["format"]) <= set(readers.format_names())


def test_own_entries_add_adjust_and_replace(own_file):
    own_file.write_text(ENTRY + ENTRY.replace("mine", "bambenek") + "[tranco]\nmax_seconds = 5\n")
    feeds = load_catalogue()
    assert feeds["mine"].holds == "dga"
    assert (feeds["tranco"].max_seconds, feeds["tranco"].holds) == (5, "benign")
    assert feeds["bambenek"].variables == []


def test_own_entries_come_from_the_configuration_folder(own_file, monkeypatch):
    monkeypatch.delenv("DGA_FEEDS")
    monkeypatch.setattr("dga.catalogue.user_config_path", lambda *_, **__: own_file.parent)
    own_file.write_text(ENTRY)
    assert "mine" in load_catalogue()
    own_file.unlink()
    assert "mine" not in load_catalogue()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mine", "not valid TOML"),
        ('url = "x"', "is a table"),
        ("[mine]", "needs url and holds"),
        (ENTRY + "licence = 1", "unknown key 'licence'"),
        (ENTRY + 'format = "xml"', "format must be one of"),
        (ENTRY + "terms = 1", "terms must be"),
        (ENTRY + 'description = "\\u001b[2J"', "printable"),
        (ENTRY + "max_seconds = inf", "max_seconds must be"),
        (ENTRY + 'headers = ["hunter2"]', "headers must be"),
        (ENTRY + 'username = "me"\npassword = "hunter2"', "must name a variable"),
        (ENTRY.replace("//", "//me:hunter2@"), "url must be"),
        (ENTRY.replace("http:", "file:"), "url must be"),
        (ENTRY.replace(".1/", ".1:port/"), "url must be"),
        *((ENTRY.replace("mine", f"'{name}'"), "a name is") for name in ("../up", "/top", "a\\b", "..", "")),
    ],
)
def test_a_mistake_in_an_entry_is_explained(own_file, text, message):
    own_file.write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        load_catalogue()
    assert str(own_file) in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_misspelt_name_gets_a_hint():
    with pytest.raises(InputError, match="did you mean tranco"):
        find_feed("trnaco")


def test_a_closed_feed_is_not_requested(server):
    with pytest.raises(InputError, match="has closed"):
        fetch(server.feed(access="closed"))
    assert not server.seen


@pytest.mark.parametrize(
    ("answer", "content"),
    [
        (reply(NEW), NEW),
        (reply(NEW, Content_Length=None), NEW),
        (reply(NEW.rstrip(), Content_Type="text/html"), NEW.rstrip()),
        (reply(gzip.compress(NEW), Content_Encoding="gzip"), NEW),
        (
            reply(
                b"%x\r\n%b\r\n0\r\n\r\n" % (len(NEW), NEW), Content_Length=None, Transfer_Encoding="chunked"
            ),
            NEW,
        ),
        (reply(archive := zipped(NEW), Content_Length=None), archive),
    ],
    ids=["plain", "no length", "wrong content type", "gzip", "chunked", "zip"],
)
def test_a_good_reply_replaces_the_copy(server, good_copy, answer, content):
    server.script = [answer]
    assert fetch(server.feed()) == good_copy
    assert good_copy.read_bytes() == content


def test_an_entry_can_ask_for_json_records(server):
    server.script = [reply(records := b'[{"domain": "one.example"}]')]
    assert fetch(server.feed(format="json")).read_bytes() == records


def test_progress_reaches_the_total(server):
    steps = []
    fetch(server.feed(), progress=lambda *step: steps.append(step))
    assert steps[-1] == (len(NEW), len(NEW))


BAD_REPLIES = {
    "missing": (reply(NEW, 404), "404 Not Found"),
    "partial": (reply(NEW, 206), "206"),
    "down": (reply(status=503), "503"),
    "long wait": (reply(status=429, Retry_After=3600), "wait of 3600 s"),
    "hung up": (b"", "could not connect"),
    "empty": (reply(), "empty"),
    "comments": (reply(b"# nothing today\n"), "not a list"),
    "page": (reply(b"\n<!DOCTYPE html>\nlogin.example\nhelp.example\n"), "web page"),
    "json error": (reply(b'{"error":"see docs.example"}'), "no names|not a list"),
    "json link": (reply(b'{"error":"denied","url":"https://docs.example/"}'), "JSON of no known feed"),
    "text error": (reply(b"Too many requests. See docs.example\n"), "no names|not a list"),
    "placeholder": (reply(b"Loading..."), "not a list"),
    "one word": (reply(b"Maintenance.\n"), "not a list"),
    "address": (reply(b"192.0.2.1\n"), "not a list"),
    "lone url": (reply(b"https://login.example/?next=feed\n"), "lone URL"),
    "lone file name": (reply(b"index.php\n"), "fallen from 2 to 1"),
    "junk after names": (reply(NEW[:3000] + b"\n" + b"x y\n" * 500 + OLD), "not a list"),
    "other format": (reply(b"1,one.example\n2,two.example\n"), "format is top-list.*delete the cached"),
    "short": (reply(NEW)[:-100], "cut off"),
    "short chunk": (reply(b"ffff\r\n" + OLD, Content_Length=None, Transfer_Encoding="chunked"), "cut off"),
    "short line": (reply(NEW[:-3], Content_Length=None), "cut off"),
    "short encoding": (reply(gzip.compress(NEW)[:-100], Content_Encoding="gzip"), "cut off"),
    "short gzip": (reply(gzip.compress(NEW)[:-100]), "damaged"),
    "short zip": (reply(zipped(NEW)[:-100]), "damaged"),
    "said large": (reply(Content_Length=10**9), "larger than 0.1 MB"),
    "large": (reply(NEW * 5, Content_Length=None), "larger than"),
    "large decoded": (reply(gzip.compress(OLD * 10_000), Content_Encoding="gzip"), "larger than"),
    "loop": (reply(status=302, Location="/feed"), "redirects"),
    "bad redirect": (reply(status=302, Location="http://["), "malformed"),
}


@pytest.mark.parametrize("case", BAD_REPLIES)
def test_a_bad_reply_leaves_the_cache_as_it_was(server, good_copy, case):
    answer, message = BAD_REPLIES[case]
    before = {path: path.read_bytes() for path in good_copy.parent.iterdir()}
    server.script = [answer]
    with pytest.raises(FetchError, match=f"({message}).*earlier copy stays"):
        fetch(server.feed(max_megabytes=0.1))
    assert {path: path.read_bytes() for path in good_copy.parent.iterdir()} == before


FEED_LAYOUTS = {  # a header, and a row
    "list": ("", "name{0}.example"),
    "urls": ("", "https://name{0}.example/error"),
    "top list": ("", "{0},name{0}.example"),
    "table": ("id,seen,domain,note\n", "{0},2027-01-01,name{0}.example,fatal error <b>"),
    "bambenek": ("## feed\n", "name{0}.example,Domain used by alpha,2027-01-01,http://feeds.example/a.txt"),
    "hosts": ("# hosts\n", "0.0.0.0 name{0}.example"),
    "adblock": ("! Title: rules\n", "||name{0}.example^"),
    "rpz": ("$TTL 30\n", "name{0}.example CNAME ."),
    "json lines": ("", '{{"domain":"name{0}.example"}}'),
}
ERROR_ENDINGS = [
    b"<br />\n<b>Fatal error</b>:  Out of memory in <b>/srv/feed.php</b> on line <b>9</b><br />\n",
    b"Fatal error: Uncaught Exception in /srv/feed.php:9\n#0 {main}\n  thrown in /srv/feed.php on line 9",
    b'Traceback (most recent call last):\n  File "feed.py", line 9, in rows\nMemoryError\n',
    b"Error: no connection to db.corp.example\n\n",
    b'{"error":"timeout"}\n',
]


def feed_text(layout, rows):
    header, row = FEED_LAYOUTS[layout]
    return (header + "".join(row.format(number) + "\n" for number in range(1, rows + 1))).encode()


@pytest.mark.parametrize("layout", FEED_LAYOUTS)
@pytest.mark.parametrize("rows", [40, 5000])
def test_a_feed_that_ends_in_an_error_is_refused(server, layout, rows):
    feed, good = server.feed(format="json"), feed_text(layout, rows)
    for ending in ERROR_ENDINGS:
        server.script = [reply(good + ending)]
        with pytest.raises(FetchError, match="ends in an error"):
            fetch(feed)
    server.script = [reply(good)]
    path = fetch(feed)
    for body in good + b"Bitte versuchen Sie es morgen\n", gzip.compress(good[:-9] + ERROR_ENDINGS[0]):
        server.script = [reply(body)]
        with pytest.raises(FetchError, match="ends in"):
            fetch(feed)
    assert path.read_bytes() == good


@pytest.mark.parametrize(
    "sample", ["misp.json", "stix.json", "threatfox.json", "threatfox.csv", "urlhaus.csv"]
)
def test_a_threat_feed_passes_whole_and_not_with_an_error_after_it(server, sample):
    good = (Path(__file__).parent / "samples" / sample).read_bytes()
    server.script = [reply(good), reply(good), reply(good + ERROR_ENDINGS[0])]
    assert fetch(server.feed()) == (path := fetch(server.feed()))
    with pytest.raises(FetchError, match=r"damaged|ends in an error"):
        fetch(server.feed())
    assert path.read_bytes() == good


@pytest.mark.parametrize(
    "body", [feed_text("list", 1000), OLD, NEW + b"End of list\n"], ids=["half", "two", "footer"]
)
def test_a_suspect_change_is_accepted_once_the_copy_is_deleted(server, body):
    path = fetch(server.feed())
    server.script = [reply(body)]
    with pytest.raises(FetchError, match="delete the cached file"):
        fetch(server.feed())
    assert path.read_bytes() == NEW
    path.unlink()
    for _ in range(2):
        assert fetch(server.feed()).read_bytes() == body


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (NEW, feed_text("list", 1200)),
        (NEW, b"not a name\n" + NEW + b"192.0.2.1\nco.uk\nbad..name\n# 0 errors\n"),
        (NEW, NEW + b"error.example\n"),
        (feed_text("list", 9), OLD),
        (b"Loading...", feed_text("top list", 1)),
        (b"", b"one.example"),
    ],
    ids=["smaller", "some junk", "named error", "small feed", "bad copy", "one name"],
)
def test_an_ordinary_change_replaces_the_copy(server, good_copy, old, new):
    good_copy.write_bytes(old)
    server.script = [reply(new)]
    assert fetch(server.feed()).read_bytes() == new


def test_only_transient_failures_are_retried(server):
    server.script = [reply(status=503), reply(NEW)[:-100], reply(OLD), reply(status=404)]
    assert fetch(server.feed()).read_bytes() == OLD
    with pytest.raises(FetchError):
        fetch(server.feed())
    assert len(server.seen) == 4


@pytest.mark.parametrize("at_once", [10, 200], ids=["headers", "body"])
def test_a_slow_server_is_stopped_at_the_deadline(server, good_copy, at_once):
    def drip():
        yield reply(NEW)[:at_once]
        for byte in reply(NEW)[at_once : at_once + 50]:
            time.sleep(0.05)
            yield bytes([byte])

    server.script = [drip]
    with pytest.raises(FetchError, match="not finished after"):
        fetch(server.feed(max_seconds=0.2))
    assert good_copy.read_bytes() == OLD


def test_ctrl_c_does_not_wait_for_the_server(server, request):
    interrupted, gave_up = threading.Event(), []

    def stall():
        time.sleep(0.2)
        _thread.interrupt_main()  # like Ctrl-C on Windows, it wakes no waiting thread
        gave_up.append(not interrupted.wait(60))
        return []

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    server.script = [stall, reply(NEW)]
    with pytest.raises(KeyboardInterrupt):
        fetch(server.feed())
    interrupted.set()
    assert not any(gave_up)


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr("dga.fetch.TIMEOUT_SECONDS", 0.05)
    server.script = [lambda: time.sleep(1) or []]
    with pytest.raises(FetchError, match="silent"):
        fetch(server.feed())


def test_an_unchanged_feed_is_not_downloaded_again(server, good_copy):
    server.script = [reply(status=304)]
    assert fetch(server.feed()).read_bytes() == OLD
    assert server.seen[0].headers["If-None-Match"] == '"v1"'
    assert server.seen[0].headers["If-Modified-Since"] == "Fri, 01 Jan 2027 00:00:00 GMT"


@pytest.mark.parametrize("change", ["deleted", "edited", "metadata", "address"])
def test_a_changed_copy_or_address_gets_an_unconditional_request(server, good_copy, change):
    if change == "deleted":
        good_copy.unlink()
    elif change == "edited":
        good_copy.write_bytes(OLD[:16])
    elif change == "metadata":
        good_copy.with_name(".mine.json").write_text("[]")
    server.script = [reply(status=304)]
    with pytest.raises(FetchError, match="304"):
        fetch(server.feed("/moved" if change == "address" else "/feed"))
    assert "If-None-Match" not in server.seen[0].headers


def test_credentials_are_sent_but_not_stored(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login other password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.script = [reply(NEW, ETag=f'"{ESCAPED_SECRET}"')]
    path = fetch(server.feed("/${KEY}", username="me", password="${KEY}", headers={"Auth-Key": "${KEY}"}))
    (request,) = server.seen
    assert request.path == f"/{ESCAPED_SECRET}"
    assert request.headers["Auth-Key"] == SECRET
    assert request.headers["Authorization"] == "Basic " + b64encode(f"me:{SECRET}".encode()).decode()
    assert not any(b"s3cr3t" in file.read_bytes() for file in path.parent.iterdir())


@pytest.mark.parametrize(("value", "message"), [("", "set KEY"), ("s3cr3t\nmore", "KEY holds a line break")])
def test_unusable_credentials_are_named(server, monkeypatch, value, message):
    monkeypatch.setenv("KEY", value)
    with pytest.raises(InputError, match=message):
        fetch(server.feed("/${KEY}"))
    assert not server.seen


@pytest.mark.parametrize(
    "answer",
    [b"", SECRET.encode(), reply(status=401), reply(json.dumps({SECRET: 1}).encode())],
    ids=["hung up", "not http", "denied", "echo"],
)
def test_errors_hold_no_credentials(server, answer):
    server.script = [answer]
    with pytest.raises(FetchError) as caught:
        fetch(server.feed("/${KEY}"))
    assert "s3cr3t" not in "".join(traceback.format_exception(caught.value))


def test_credentials_follow_a_redirect_on_the_same_server_only(server, other_server):
    server.script = [
        reply(status=302, Location="/next", Set_Cookie="session=1"),
        reply(status=302, Location=other_server.url),
    ]
    feed = server.feed(username="me", password="${KEY}", headers={"Auth-Key": "${KEY}"})
    assert fetch(feed).read_bytes() == NEW
    assert server.seen[1].headers["Auth-Key"] == SECRET
    assert not {"Auth-Key", "Authorization", "Cookie"} & set(other_server.seen[0].headers)


def test_a_redirect_cannot_carry_the_key_away(server, other_server):
    server.script = [reply(status=302, Location=f"{other_server.url}/{ESCAPED_SECRET}")]
    with pytest.raises(FetchError, match="another server"):
        fetch(server.feed("/${KEY}"))
    assert not other_server.seen


def test_https_is_not_downgraded(server, monkeypatch):
    send = requests.adapters.HTTPAdapter.send

    def send_without_tls(adapter, request, **options):
        request.url = request.url.replace("https:", "http:")
        return send(adapter, request, **options)

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_without_tls)
    server.script = [reply(status=302, Location=server.url), reply(NEW)]
    with pytest.raises(FetchError, match="unencrypted"):
        fetch(Feed("mine", server.url.replace("http:", "https:"), "dga"))
    assert len(server.seen) == 1


def test_list_shows_own_text_as_written(own_file):
    own_file.write_text(ENTRY + 'description = "[/bold] :smile:"\nheaders = { Auth-Key = "${KEY}" }')
    table = CliRunner().invoke(app, ["list"]).stdout
    assert "[/bold] :smile:" in table
    assert "Set: KEY" in table
    listing = CliRunner().invoke(app, ["list", "--format", "json"]).stdout
    assert json.loads(listing)[-1]["variables"] == ["KEY"]
    assert "s3cr3t" not in table + listing


def test_fetch_prints_paths_alone_and_goes_on_after_a_failure(server, own_file, tmp_path):
    entry = ENTRY.replace("http://127.0.0.1", server.url)
    own_file.write_text(entry + entry.replace("mine", "gone"))
    server.script = [reply(status=404), reply(NEW)]
    printed = f"{tmp_path / 'cache' / 'feeds' / 'mine'}\n"

    result = CliRunner().invoke(app, ["fetch", "gone", "mine"])
    assert isinstance(result.exception, DgaError)
    assert str(result.exception).startswith("gone: ")
    assert result.stdout == printed

    result = CliRunner().invoke(app, ["fetch", "mine"])
    assert (result.exit_code, result.stdout, result.stderr) == (0, printed, "")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_sees_progress_on_stderr(server, own_file, tmp_path):
    own_file.write_text(ENTRY.replace("http://127.0.0.1", server.url))
    screen, terminal = os.openpty()
    command = [sys.executable, "-c", "from dga.cli.feeds import app; app()", "fetch", "mine"]
    printed = subprocess.check_output(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, text=True)
    os.close(terminal)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    assert printed == f"{tmp_path / 'cache' / 'feeds' / 'mine'}\n"
    assert b"mine" in shown
