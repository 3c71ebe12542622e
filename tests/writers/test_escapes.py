"""Untrusted text stays one harmless CSV cell."""

import pytest

from dga.writers.escapes import csv_cell


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("", ""),
        (" a b", " a b"),
        ("a,b", '"a,b"'),
        ("a;b", '"a;b"'),
        ('a"b', '"a""b"'),
        ('=a,"b";c', '"\'=a,""b"";c"'),
        ("a\r\n\0\udcff", r"a\r\n\x00\xff"),
    ],
)
def test_a_csv_cell_is_quoted_for_commas_semicolons_and_quotes(text, cell):
    assert csv_cell(text) == cell
