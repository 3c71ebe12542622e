"""Columns line up on a terminal."""

from dga.reports.tables import Table
from dga.writers.align import align_row


def test_cells_are_padded_on_either_side_and_the_line_is_trimmed():
    assert align_row(["a", "1", "b"], [3, 3, 3], "<><") == "a      1  b"
    assert align_row(["a", "1"], [3, 3], "<>", gap="") == "a    1"


def test_a_cell_that_is_too_wide_overflows():
    assert align_row(["abcde", "1"], [3, 2], "<>") == "abcde   1"


def test_wide_characters_take_two_columns_and_combining_ones_none():
    assert align_row(["例子", "e\u0301", "x"], [5, 2, 0], "<><", gap="|") == "例子 | e\u0301|x"


def test_a_table_takes_its_widths_from_its_escaped_cells():
    table = Table("Title", ["name", "n"], [["例子例", "10"], ["\x1b", ""]])
    assert str(table).splitlines() == ["Title", "  name     n", "  例子例  10", r"  \x1b"]
