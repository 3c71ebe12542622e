"""Download a feed into the cache. Only a complete, readable response replaces the cached copy."""

import gzip
import hashlib
import json
import os
import re
import threading
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from http.client import responses
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote, urljoin

import requests
import urllib3
from platformdirs import user_cache_path

from dga import __version__
from dga._util.files import StrPath, atomic_write
from dga.catalogue import PLACEHOLDER, Feed
from dga.errors import DgaError, InputError
from dga.feed_content import fault_of

Progress = Callable[[int, int | None], None]  # bytes received, and bytes expected if the server says
Conditions = dict[str, str]  # the headers of a conditional request: If-None-Match and If-Modified-Since

TIMEOUT_SECONDS = 30.0
RETRY_PAUSES = (1.0, 4.0)
MAX_PAUSE = 60
MAX_REDIRECTS = 10
RETRIED_STATUSES = {408, 429, 500, 502, 503, 504}
CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class FetchError(DgaError):
    """A download that failed and left the cache as it was."""


class _TransientError(FetchError):
    """A failure that is worth a retry."""

    def __init__(self, reason: str, retry_after: int = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


def cache_folder() -> Path:
    """Return the folder for downloads: under $DGA_CACHE, or in the user's cache folder."""
    return Path(os.environ.get("DGA_CACHE") or user_cache_path("dga", appauthor=False)).expanduser() / "feeds"


def fetch(feed: Feed, folder: StrPath | None = None, progress: Progress | None = None) -> Path:
    """Bring the cached copy of `feed` up to date and return its path. `progress` runs on another thread."""
    if feed.access == "closed":
        raise InputError(f"{feed.name} has closed: there is nothing to fetch")
    credentials = _Credentials(feed)
    cached = Path(folder or cache_folder()).absolute() / feed.name
    cached.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(
        prefix=f".{feed.name}.", dir=cached.parent, ignore_cleanup_errors=True
    ) as scratch:
        temporary = Path(scratch, feed.name)
        download = _Download(feed, credentials, cached, temporary, progress)
        try:
            conditions = download.run()
        except FetchError as error:
            kept = f"; the earlier copy stays at {cached}" if cached.is_file() else ""
            raise FetchError(f"{feed.name}: ", *error.args, kept) from None
        if conditions is not None:
            with atomic_write(_metadata_path(cached)) as file:
                file.write(json.dumps({"of": _digest(feed, temporary), "conditions": conditions}).encode())
            temporary.replace(cached)
    return cached


def _metadata_path(cached: Path) -> Path:
    return cached.with_name(f".{cached.name}.json")


def _digest(feed: Feed, path: Path) -> str:
    """Return a hash of the feed's URL and the file's content. Saved conditions hold while it is unchanged."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(feed.url.encode())).hexdigest()


def _saved_conditions(feed: Feed, cached: Path) -> Conditions:
    """Return the conditions saved with the cached copy, or none if it or the feed's URL has changed."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        metadata = json.loads(_metadata_path(cached).read_bytes())
        if metadata["of"] == _digest(feed, cached):
            return dict(metadata["conditions"])
    return {}


class _Credentials:
    """A feed's address and headers, with the environment's values filled in."""

    def __init__(self, feed: Feed) -> None:
        values = {variable: os.environ.get(variable, "").strip() for variable in feed.variables}
        if missing := [variable for variable, value in values.items() if not value]:
            where = f" (see {feed.homepage})" if feed.homepage else ""
            raise InputError(f"{feed.name} needs credentials: set {' and '.join(missing)}{where}")
        for variable, value in values.items():
            if not value.isprintable():
                raise InputError(
                    f"{feed.name}: {variable} holds a line break or another unprintable character"
                )

        def fill(template: str, escape: Callable[[str], str] = str) -> str:
            return PLACEHOLDER.sub(lambda match: escape(values[match[1]]), template)

        self.url = fill(feed.url, lambda value: quote(value, safe=""))
        self.headers = {name: fill(template) for name, template in feed.headers.items()}
        # The user name is no secret: it is often an ordinary word, which any URL may hold.
        secret_templates = " ".join([feed.url, feed.password, *feed.headers.values()])
        self._secrets = [values[variable] for variable in PLACEHOLDER.findall(secret_templates)]
        if feed.username:
            login = b64encode(f"{fill(feed.username)}:{fill(feed.password)}".encode()).decode()
            self.headers["Authorization"] = f"Basic {login}"
            self._secrets.append(login)

    def appear_in(self, text: str) -> bool:
        return any(secret in text or secret in unquote(text) for secret in self._secrets)


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Follow no redirect: requests would read their bodies without limit and pass API keys on."""


class _Download:
    """Downloads one feed to a temporary file, and checks its content.

    No error quotes the server or a library, since either may repeat a secret.
    """

    def __init__(
        self,
        feed: Feed,
        credentials: _Credentials,
        cached: Path,
        temporary: Path,
        progress: Progress | None,
    ) -> None:
        self.feed = feed
        self.credentials = credentials
        self.cached = cached
        self.conditions = _saved_conditions(feed, cached)
        self.temporary = temporary
        self.progress = progress
        self.cancelled = threading.Event()

    def run(self) -> Conditions | None:
        """Download the feed. Return the conditions for the next request, or None if it has not changed."""
        future: Future[Conditions | None] = Future()

        def work() -> None:
            try:
                future.set_result(self._retry())
            except Exception as error:
                future.set_exception(error)

        # Socket time-outs start again with every byte, so a total deadline needs a second thread.
        threading.Thread(target=work, daemon=True).start()
        deadline = time.monotonic() + self.feed.max_seconds
        try:
            while not future.done() and time.monotonic() < deadline:
                wait([future], 0.1)  # on Windows, Ctrl-C is handled only between waits
            return future.result(0)
        except TimeoutError:
            raise FetchError(f"not finished after {self.feed.max_seconds:g} s (max_seconds)") from None
        finally:
            self.cancelled.set()

    def _retry(self) -> Conditions | None:
        for pause in RETRY_PAUSES:
            try:
                return self._attempt()
            except _TransientError as error:
                if error.retry_after > MAX_PAUSE:
                    raise FetchError(f"{error}, and asks for a wait of {error.retry_after} s") from None
                time.sleep(max(pause, error.retry_after))
        return self._attempt()

    def _attempt(self) -> Conditions | None:
        try:
            with _Session() as session, self._open(session) as response:
                if response.status_code == 304 and self.conditions:
                    return None
                self._check_status(response)
                self._save(response)
        except requests.exceptions.SSLError:
            raise FetchError(
                "TLS failed; for a private certificate authority, set REQUESTS_CA_BUNDLE"
            ) from None
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            raise _TransientError(f"the server was silent for {TIMEOUT_SECONDS:g} s") from None
        except requests.ConnectionError:
            raise _TransientError("could not connect to the server") from None
        except (requests.RequestException, ValueError):
            raise FetchError("the address, a header or a redirect is malformed") from None
        except (urllib3.exceptions.HTTPError, EOFError, gzip.BadGzipFile, zlib.error):
            raise _TransientError("the reply was cut off or damaged") from None
        self._check_text(response.headers)
        if fault := fault_of(
            self.temporary, self.cached, self.feed.format == "json", self._stop_if_cancelled
        ):
            raise FetchError(fault)
        return {
            condition: value
            for header, condition in CONDITIONAL_HEADERS.items()
            if (value := response.headers.get(header)) and not self.credentials.appear_in(value)
        }

    def _open(self, session: _Session) -> requests.Response:
        """Return the response after any redirects. Only the feed's own server is sent the credentials."""
        url = self.credentials.url
        same_origin = True
        common = {"User-Agent": f"dga/{__version__}", "Accept-Encoding": "gzip", **self.conditions}
        for _ in range(MAX_REDIRECTS + 1):
            self._stop_if_cancelled()
            response = session.get(
                url,
                headers=common | self.credentials.headers if same_origin else common,
                auth=lambda request: request,  # or a login in ~/.netrc would take the credentials' place
                timeout=TIMEOUT_SECONDS,
                stream=True,
            )
            if not response.is_redirect:
                return response
            response.close()
            target = urljoin(url, response.headers["Location"])
            if url.lower().startswith("https:") and not target.lower().startswith("https:"):
                raise FetchError("refused a redirect from https to an unencrypted address")
            if session.should_strip_auth(url, target):
                same_origin = False
                session.cookies.clear()  # cookies do not tell one port from another
            if not same_origin and self.credentials.appear_in(target):
                raise FetchError("refused a redirect that would take the credentials to another server")
            url = target
        raise FetchError(f"more than {MAX_REDIRECTS} redirects")

    def _check_status(self, response: requests.Response) -> None:
        status = response.status_code
        reason = f"the server answered {status} {responses.get(status, '')}".rstrip()
        if status in RETRIED_STATUSES:
            pause = response.headers.get("Retry-After", "")
            raise _TransientError(reason, int(pause) if pause.isdecimal() else 0)
        if status in (401, 403) and self.feed.variables:
            raise FetchError(f"{reason}: check {' and '.join(self.feed.variables)}")
        if status != 200:
            raise FetchError(reason)

    def _save(self, response: requests.Response) -> None:
        expected = response.raw.length_remaining
        self._check_size(expected or 0)
        # Unlike urllib3's decoder, GzipFile notices a stream that ends early.
        is_gzip = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
        body = gzip.GzipFile(fileobj=response.raw, mode="rb") if is_gzip else response.raw
        with self.temporary.open("wb") as file:
            while block := body.read1(1 << 16):
                self._stop_if_cancelled()
                self._check_size(file.tell() + len(block))
                file.write(block)
                if self.progress:
                    self.progress(response.raw.tell(), expected)
            file.flush()
            os.fsync(file.fileno())

    def _check_size(self, size: int) -> None:
        if size > self.feed.max_megabytes * 1e6:
            raise FetchError(f"the reply is larger than {self.feed.max_megabytes:g} MB (max_megabytes)")

    def _check_text(self, headers: Mapping[str, str]) -> None:
        with self.temporary.open("rb") as file:
            head = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
            if not head:
                raise FetchError("the reply is empty")
            file.seek(-1, os.SEEK_END)
            ends_a_line = file.read() == b"\n"
        if head.startswith(b"<"):
            raise FetchError("the reply is a web page, not a feed")
        # Archives and JSON mark their own end. In plain text of no stated length, only a missing final
        # line break shows truncation.
        marks_its_end = head.startswith((b"{", b"[")) or re.search(rb"[\x00-\x08]", head)
        is_framed = any(
            name in headers for name in ("Content-Length", "Transfer-Encoding", "Content-Encoding")
        )
        if not (is_framed or marks_its_end or ends_a_line):
            raise _TransientError("the reply was cut off in the middle of a line")

    def _stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise FetchError("cancelled")
