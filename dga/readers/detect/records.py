"""Recognise a format by the fields of its records."""

from collections.abc import Sequence

from dga.errors import Argument, InputError
from dga.readers.detect.recognise import with_field
from dga.readers.detect.table_layout import with_name_field
from dga.readers.formats import CSV, Format
from dga.readers.syntax.tables import find_column, format_titles


def columns_format(
    titles: Sequence[str], rows: Sequence[Sequence[str]], input_format: str | None, field: str | None
) -> Format:
    """Return the format of a table whose columns are known, from their titles and some rows as text.

    A nested column's title is its dotted path.
    """
    if field:
        return with_field(CSV, field)
    format = with_name_field(CSV, titles, [dict(zip(titles, row, strict=True)) for row in rows], True)
    if not format or find_column(titles, format.fields["name"].split(",")) is None:
        raise InputError(f"no domain column among {format_titles(titles)}: name one with ", Argument("field"))
    return format
