"""Read the DNS look-ups in dnstap files."""

from collections.abc import Iterator

import numpy as np

from dga.readers.batch import Batch
from dga.readers.binary.blocks import Block, pass_over, read_blocks, to_batch, with_absence
from dga.readers.binary.collector import Collector
from dga.readers.binary.frame_streams import DnstapParser
from dga.readers.context import ReadContext
from dga.readers.rows import Mask
from dga.readers.stream import Chunks

MIN_UPSTREAM_ONLY = 1000  # a file that starts with so many upstream messages does not log its clients


def read_dnstap(chunks: Chunks, context: ReadContext) -> Iterator[Batch]:
    """Yield a look-up for each client's question, or for its reply if the question was not logged.

    A resolver's messages to upstream servers repeat those. They count, with no client, only while a file
    shows nothing else.
    """
    collector = Collector(context.skipped, "frame")
    blocks = read_blocks(chunks, DnstapParser(collector), collector)
    client_seen = False
    for block, is_upstream_only in with_absence(blocks, from_clients, MIN_UPSTREAM_ONLY):
        has_name, is_kept = block.is_question | block.is_reply, from_clients(block)
        if is_upstream_only and not client_seen:
            client_seen = bool(is_kept.any())
            is_kept |= has_name & ~np.logical_or.accumulate(is_kept)
        pass_over(collector, "messages to and from upstream servers", has_name & ~is_kept)
        if not (context.details or context.records):
            pass_over(collector, "replies", is_kept & block.follows_its_pair)
        yield to_batch(block, is_kept, block.follows_its_pair, collector, context)


def from_clients(block: Block) -> Mask:
    """Return which messages are clients' questions, or the replies to them."""
    return np.asarray((block.is_question | block.is_reply) & ~block.metadata["is_upstream"])
