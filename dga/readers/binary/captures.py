"""Read the DNS look-ups in pcap and pcapng captures."""

from collections.abc import Iterator

from dga.errors import InputError
from dga.readers.batch import Batch
from dga.readers.binary.blocks import pass_over, read_blocks, to_batch, with_absence
from dga.readers.binary.collector import Collector
from dga.readers.binary.pcap import CaptureParser
from dga.readers.context import ReadContext
from dga.readers.stream import Chunks

MIN_ONE_WAY_REPLIES = 100  # a capture that starts with so many holds only the servers' side
UNSUPPORTED_LINKS = {
    9: "PPP",
    50: "PPP",
    104: "Cisco HDLC",
    105: "802.11",
    117: "pflog",
    127: "802.11 with radiotap",
    192: "PPI",
    197: "ERF",
    239: "NFLOG",
    258: "PKTAP",
}


def read_capture(chunks: Chunks, context: ReadContext) -> Iterator[Batch]:
    """Yield a look-up for each question.

    Any capture may start or end between a question and its reply, so a reply with no question counts only in
    a one-way capture.
    """
    collector = Collector(context.skipped, "packet")
    parser = CaptureParser(collector)
    blocks = read_blocks(with_link_check(chunks, parser), parser, collector)
    for block, is_one_way in with_absence(blocks, lambda block: block.is_question, MIN_ONE_WAY_REPLIES):
        is_repeat = block.follows_its_pair if is_one_way else block.is_reply
        if not (context.details or context.records):
            pass_over(collector, "replies", block.follows_its_pair & is_repeat)
            pass_over(collector, "replies to questions not captured", is_repeat & ~block.follows_its_pair)
        yield to_batch(block, block.is_question | block.is_reply, is_repeat, collector, context)


def with_link_check(chunks: Chunks, parser: CaptureParser) -> Chunks:
    """Yield the chunks, and refuse an unknown link type: at the end, if other interfaces may be readable."""
    for chunk in chunks:
        yield chunk
        if parser.interface_count == 1 and parser.unknown_link_packets == parser.count > 0:
            break
    if parser.unknown_link_packets:
        number = parser.unknown_link_type
        name = f" ({UNSUPPORTED_LINKS[number]})" if number in UNSUPPORTED_LINKS else ""
        raise InputError(
            f"packets of link type {number}{name} cannot be read: extract their names with tshark"
        )
