"""Collect the answers of a log that writes each record of a reply on its own line, as dnsmasq does."""

from collections.abc import Iterator

import numpy as np

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.rows import Rows

CNAME = "<CNAME>"
MAX_REPLY_LINES = 24


def join_answer_lines(source: Iterator[Rows]) -> Iterator[Rows]:
    """Add an "addresses" column, with each line's answer and those on the later lines of its reply.

    A reply that ends a block may go on in the next, so it is held back, unless it is tied to its records.
    """
    held = None
    try:
        for rows in source:
            if held:
                columns = rows.columns.items()
                rows = Rows({key: StringArray.join([held.columns[key], new]) for key, new in columns})
            addresses, open_lines = reply_answers(rows)
            rows.columns["addresses"] = addresses
            is_held = np.arange(len(addresses)) >= len(addresses) - (0 if rows.records else open_lines)
            held = rows.take(is_held) if is_held.any() else None
            yield rows.take(~is_held)
    except InputError:  # the lines before a truncated archive's end still count
        yield from filter(None, [held])
        raise
    yield from filter(None, [held])


def reply_answers(rows: Rows) -> tuple[StringArray, int]:
    """Return the answers from each line to its reply's end, and how many last lines may still gain some."""
    answers, names, serials = (list(rows.columns[key]) for key in ("answers", "name", "serial"))
    joined, end, open_lines = answers.copy(), len(answers), 0
    for row in reversed(range(len(answers))):
        answer, after = answers[row], row + 1
        if (
            answer
            and after < len(answers)
            and answers[after]
            and serials[after] == serials[row]
            and (answer == CNAME or (names[after] == names[row] and is_same_type(answer, answers[after])))
        ):
            joined[row] = ",".join(answers[row : min(end, row + MAX_REPLY_LINES)])
        else:
            end = after
        open_lines += bool(answer) and end == len(answers)
    return StringArray.of(joined), min(open_lines, MAX_REPLY_LINES)


def is_same_type(answer: str, other: str) -> bool:
    return other != CNAME and (":" in answer) == (":" in other)
