"""Pad cells into columns for a terminal."""

from collections.abc import Sequence


def align_row(cells: Sequence[str], widths: Sequence[int], alignments: str, gap: str = "  ") -> str:
    """Return the cells as one line, each padded to its width. A cell that is too wide overflows its column.

    `alignments` has a `<` (left) or a `>` (right) for each column. The cells must already be escaped.
    """
    padded = []
    for cell, width, alignment in zip(cells, widths, alignments, strict=True):
        padding = " " * (width - display_width(cell))
        padded.append(cell + padding if alignment == "<" else padding + cell)
    return gap.join(padded).rstrip()


def display_width(text: str) -> int:
    """Return how many terminal columns the text takes: two for a wide character, none for a combining one."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # only when needed, to keep start-up quick

    return cell_len(text)
