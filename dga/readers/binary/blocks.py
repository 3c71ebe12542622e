"""The steps from chunks to batches that captures and dnstap files share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.batch import Batch, Outcome
from dga.readers.binary.collector import Collector, format_addresses
from dga.readers.binary.messages import Kind, Questions, parse_questions, parse_replies
from dga.readers.binary.pairing import Pairing
from dga.readers.context import ReadContext
from dga.readers.rows import Mask
from dga.readers.sinkholes import is_sinkhole
from dga.readers.stream import Chunks

COPY_SIZE = 4096


class RecordParser(Protocol):
    """Passes the DNS messages in an input's records to a `Collector`."""

    count: int

    def parse(self, data: bytearray | memoryview) -> int: ...
    def finish(self) -> None: ...


class Block(NamedTuple):
    """The DNS messages of one chunk, with parallel columns."""

    messages: StringArray
    metadata: NDArray[np.void]
    questions: Questions
    is_question: Mask
    is_reply: Mask
    follows_its_pair: Mask


def read_blocks(chunks: Chunks, parser: RecordParser, collector: Collector) -> Iterator[Block]:
    """Yield each message as soon as it is whole. An error comes after all that could be read."""
    unread, pairing, failure = bytearray(), Pairing(), None
    try:
        for chunk in chunks:
            parse_chunk(parser, unread, memoryview(chunk))
            yield from take_block(collector, pairing)
        if unread:
            raise InputError(f"the file is truncated after {collector.unit} {parser.count:,}")
    except InputError as error:
        failure = error
    parser.finish()
    yield from take_block(collector, pairing)
    if failure:
        raise failure


def parse_chunk(parser: RecordParser, unread: bytearray, chunk: memoryview) -> None:
    """Parse what `unread` and the chunk hold, and leave the last record in `unread` if it is not whole."""
    at = 0
    while len(unread) > at and at < len(chunk):  # copy only until a record starts in this chunk
        unread += chunk[at : at + COPY_SIZE]
        at = min(at + COPY_SIZE, len(chunk))
        del unread[: parser.parse(unread)]
    if len(unread) <= at:
        rest = chunk[at - len(unread) :]
        unread[:] = rest[parser.parse(rest) :]


def take_block(collector: Collector, pairing: Pairing) -> Iterator[Block]:
    """Yield the collected messages if any has a name, and count those that have none."""
    messages, metadata = collector.take()
    if not len(messages):
        return
    questions = parse_questions(messages)
    kinds = questions.kinds
    is_question, is_reply = kinds == Kind.QUESTION.value, kinds == Kind.REPLY.value
    if not (has_name := is_question | is_reply).all():
        pass_over(collector, "messages with no question", kinds == Kind.NO_QUESTION)
        pass_over(collector, "updates and other opcodes", kinds == Kind.OTHER_OPCODE)
        add_damage(collector, "the DNS message is", metadata, kinds == Kind.MALFORMED)
    if has_name.any():
        follows_its_pair = pairing.follows_its_pair(questions, metadata)
        yield Block(messages, metadata, questions, is_question, is_reply, follows_its_pair)


def pass_over(collector: Collector, reason: str, mask: Mask) -> None:
    collector.skipped.pass_over(reason, int(np.count_nonzero(mask)))


def add_damage(collector: Collector, subject: str, metadata: NDArray[np.void], mask: Mask) -> None:
    if mask.any():
        damaged = metadata[mask]
        first = damaged[damaged["number"].argmin()]
        fault = "cut short, as by the snap length" if first["is_cut"] else "malformed"
        collector.add_damage(int(first["number"]), f"{subject} {fault}", len(damaged))


def with_absence(
    blocks: Iterator[Block], select: Callable[[Block], Mask], limit: int
) -> Iterator[tuple[Block, bool]]:
    """Yield each block, and whether `select` picks none of the input's first `limit` messages with a name.

    Blocks are held back until that is known.
    """
    held, is_absent = [], True
    try:
        for block in blocks:
            held.append(block)
            selected = select(block)[block.is_question | block.is_reply]
            is_absent = not selected[:limit].any()
            limit -= len(selected)
            if limit <= 0 or not is_absent:
                break
    except InputError:
        yield from ((block, is_absent) for block in held)
        raise
    yield from ((block, is_absent) for block in held)
    yield from ((block, is_absent) for block in blocks)


def to_batch(
    block: Block, is_kept: Mask, is_repeat: Mask, collector: Collector, context: ReadContext
) -> Batch:
    """Return the messages in `is_kept`. Those in `is_repeat` are no look-ups, and give only details."""
    names, metadata = block.questions.names, block.metadata
    if not (context.details or context.records):
        return Batch(names.take(np.flatnonzero(is_kept & ~is_repeat)))
    rows = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
    outcomes, answers, is_damaged = parse_replies(block.messages)
    add_damage(collector, "the reply's answers are", metadata, is_damaged & is_kept)
    outcomes[metadata["is_blocked"] | is_sinkhole(answers)] = Outcome.OTHER
    return Batch(
        names.take(rows),
        clients=format_addresses(metadata["client"][rows]),
        servers=format_addresses(metadata["server"][rows]),
        times=metadata["time"][rows].copy(),
        outcomes=outcomes[rows],
        is_reply=is_repeat[rows],
        query_types=block.questions.query_types[rows],
        answers=answers.take(rows),
    )
