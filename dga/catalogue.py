"""The catalogue of feeds: the shipped entries, then the user's own."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_config_path

from dga.errors import InputError
from dga.readers import format_names

PLACEHOLDER = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
CHOICES = {
    "holds": ("dga", "threats", "benign"),
    "access": ("open", "account", "paid", "closed"),
    "format": format_names(),
}


@dataclass(frozen=True)
class Feed:
    """A source of names. `url`, `username`, `password` and `headers` may hold ${VARIABLE} placeholders.

    No error about an entry quotes a value, which may be a secret pasted in by mistake.
    """

    name: str
    url: str
    holds: str
    format: str = "list"
    access: str = "open"
    description: str = ""
    terms: str = ""
    homepage: str = ""
    username: str = ""
    password: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    max_megabytes: float = 1000
    max_seconds: float = 900

    def __post_init__(self) -> None:
        # The name is also the cached file's name.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", self.name):
            raise InputError("a name is up to 64 lower-case letters, digits, hyphens and underscores")
        for key in fields(self):
            value = getattr(self, key.name)
            if key.type is str and not (isinstance(value, str) and value.isprintable()):
                raise InputError(f"{key.name} must be one line of printable text")
            if key.type is float and not (type(value) in (int, float) and 0 < value <= 1_000_000):
                raise InputError(f"{key.name} must be a number above 0 and up to 1000000")
            if key.name in CHOICES and value not in CHOICES[key.name]:
                raise InputError(f"{key.name} must be one of {', '.join(CHOICES[key.name])}")
        if not _is_web_address(self.url):
            raise InputError("url must be http(s)://HOST/..., with no login or placeholder before the path")
        if self.password and not (self.username and PLACEHOLDER.fullmatch(self.password)):
            raise InputError('password needs a username, and must name a variable, as in "${FEED_PASSWORD}"')
        if not _are_headers(self.headers):
            raise InputError('headers must be a table of ASCII text, as in { Auth-Key = "${FEED_KEY}" }')

    @property
    def variables(self) -> list[str]:
        """The environment variables that a download needs."""
        templates = " ".join([self.url, self.username, self.password, *self.headers.values()])
        return list(dict.fromkeys(PLACEHOLDER.findall(templates)))


def load_catalogue() -> dict[str, Feed]:
    """Return every feed by name. The user's file is $DGA_FEEDS, or feeds.toml in the configuration folder."""
    feeds = _parse(files("dga.feeds").joinpath("catalogue.toml").read_bytes(), "catalogue.toml", {})
    chosen = os.environ.get("DGA_FEEDS")
    path = Path(chosen).expanduser() if chosen else user_config_path("dga", appauthor=False) / "feeds.toml"
    if chosen or path.exists():
        feeds |= _parse(path.read_bytes(), str(path), feeds)
    return feeds


def find_feed(name: str) -> Feed:
    """Return the catalogue's entry of that name."""
    feeds = load_catalogue()
    if name not in feeds:
        hint = "".join(f" (did you mean {match}?)" for match in get_close_matches(name, feeds, n=1))
        raise InputError(f"no feed is called {name!r}{hint}: see dga feeds list")
    return feeds[name]


def _parse(content: bytes, source: str, shipped: Mapping[str, Feed]) -> dict[str, Feed]:
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{source} is not valid TOML: {error}") from None
    feeds = {}
    for name, table in tables.items():
        try:
            feeds[name] = _entry(name, table, shipped.get(name))
        except InputError as error:
            raise InputError(f"{source}: feed {name!r}: ", *error.args) from None
    return feeds


def _entry(name: str, table: Any, shipped: Feed | None) -> Feed:
    if not isinstance(table, dict):
        raise InputError("each feed is a table that starts with [its-name]")
    keys = [key.name for key in fields(Feed) if key.name != "name"]
    if unknown := [key for key in table if key not in keys]:
        raise InputError(f"unknown key {unknown[0]!r}; the keys are {', '.join(keys)}")
    if shipped and "url" not in table:  # another address must not inherit the shipped one's credentials
        return replace(shipped, **table)
    if missing := [key for key in ("url", "holds") if key not in table]:
        raise InputError(f"it needs {' and '.join(missing)}")
    return Feed(name, **table)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_server = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_server and parts.scheme in ("http", "https") and not re.search(r"[@$\s]", parts.netloc)


def _are_headers(headers: object) -> bool:
    return isinstance(headers, Mapping) and all(
        re.fullmatch(r"[A-Za-z0-9_-]+", name)
        and isinstance(value, str)
        and re.fullmatch(r"[!-~][ -~]*", value)
        for name, value in headers.items()
    )
