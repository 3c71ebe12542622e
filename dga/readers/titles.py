"""Match a format's fields to the titles that an input has: those of its columns, JSON paths or keys."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

# The keys under which log shippers and search tools put an event. A field is found with or without them.
ENVELOPE = re.compile(
    r"(?i)(?:result|_source|fields|layers|properties|data|win|winlog|event|event_?data|system)\."
)
MAX_DEPTH = 6
AMBIGUOUS_NAME_FIELDS = (
    "hostname",
    "host",
    "url",
    "name",
)  # they may also hold a path, a person or the client


@lru_cache(maxsize=4096)
def normalise_title(title: str) -> str:
    """Return a title in a form that makes Query Name, query_name, query.name and QueryName equal.

    Log Analytics adds `[UTC]` to a time's title, and `_s` or `_d` to those of a custom log. Splunk adds
    `{}` to an array's.
    """
    return re.sub(r"_[sd]$|[\s_.-]|\[\]|\{\}|\[utc\]|\(utc\)", "", title.lower())


@lru_cache(maxsize=4096)
def without_envelopes(title: str) -> tuple[str, ...]:
    """Return the title, and what is left of it as each envelope is removed."""
    return (title, *without_envelopes(title[match.end() :])) if (match := ENVELOPE.match(title)) else (title,)


class Titles:
    """An index of an input's titles."""

    def __init__(self, titles: Iterable[str]) -> None:
        self.forms: dict[str, list[tuple[str, str]]] = {}  # normalised -> as written, and the whole title
        for title in titles:
            for form in without_envelopes(title):
                self.forms.setdefault(normalise_title(form), []).append((form, title))

    def find(self, fields: Iterable[str]) -> list[str]:
        """Return the titles that match, in the order of the fields. An exact match comes first."""
        found = (
            title
            for field in fields
            for _, title in sorted(
                self.forms.get(normalise_title(field), ()), key=lambda each: each[0] != field
            )
        )
        return list(dict.fromkeys(found))


index_of = lru_cache(maxsize=64)(Titles)


@lru_cache(maxsize=4096)  # a log's records have the same few sets of titles
def find_titles(titles: tuple[str, ...], fields: str) -> tuple[str, ...]:
    """Return the titles that match some comma-separated fields."""
    return tuple(index_of(titles).find(filter(None, fields.split(","))))


def find_column(header: Sequence[str], fields: Iterable[str]) -> int | None:
    """Return the index of the first of the fields that a header has."""
    return next(map(header.index, Titles(header).find(fields)), None)


def flattened(record: Mapping[str, Any], prefix: str = "", depth: int = MAX_DEPTH) -> dict[str, Any]:
    """Return a JSON object's values by dotted path. The first object of an array stands for all of them."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if type(value) is list and value and type(value[0]) is dict:
            key, value = f"{key}[]", value[0]
        if type(value) is dict and depth:
            flat |= flattened(value, f"{prefix}{key}.", depth - 1)
        else:
            flat[prefix + key] = value
    return flat


def format_titles(titles: Sequence[str]) -> str:
    return ", ".join(repr(title[:40]) for title in titles[:20]) + (" and more" if len(titles) > 20 else "")
