"""Build HTML in which every string is escaped, unless it is marked as HTML."""

from collections.abc import Iterable, Mapping
from html import escape

from dga.writers.escapes import one_line


class Html(str):
    """Markup that is safe to include as it is."""

    __slots__ = ()


def join(parts: Iterable[str], separator: str = "") -> Html:
    """Return the parts as one. In plain text, markup and invisible characters are escaped."""
    return Html(separator.join(part if isinstance(part, Html) else escaped(part) for part in parts))


def tag(name: str, *children: str, **attributes: object) -> Html:
    """Return an element. `data_key` gives the attribute `data-key`, and `class_` gives `class`.

    An attribute whose value is None is left out.
    """
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{pairs}>{join(children)}</{name}>")


def escaped(text: str) -> str:
    return escape(text if text.isprintable() else one_line(text))


def number_cell(value: float) -> Html:
    return tag("td", f"{value:,}", class_="number", data_key=value)


def table(title: str, columns: Mapping[str, str], rows: Iterable[Html]) -> Html:
    """Return a table, in a region that scrolls by keyboard. `columns` maps each title to its CSS class."""
    head = tag("tr", *(tag("th", name, scope="col", class_=style or None) for name, style in columns.items()))
    whole = tag("table", tag("thead", head), tag("tbody", *rows))
    return tag("div", whole, class_="table", role="region", aria_label=title, tabindex=0)
