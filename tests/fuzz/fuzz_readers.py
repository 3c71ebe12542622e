"""Any bytes as a file, in every mode: the reader gives parallel columns or an `InputError`.

Uncompressed text also gives the same names whole as in pieces.
"""

import bz2
import gzip
import io
import lzma
import runpy
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
from backports import zstd
from driver import fuzz

with atheris.instrument_imports(include=["dga"]):
    from dga import Detector, InputError
    from dga.hunt import Hunter
    from dga.readers import Reader, assemble, details, format_names, syntax, unread  # noqa: F401
    from dga.readers.detect import json_layout, recognise  # noqa: F401
    from dga.writers.enrich import Enricher
    from dga.writers.findings import finding_formats

    for name in syntax.PARSERS:
        syntax.text_parser(name)

SAMPLES = Path(__file__).parents[1] / "samples"
FIELDS = ("1", "2", "0", "99", "domain", "query", "dns.question.name", "a..b")
detector = Detector()


class Trickle(io.BytesIO):
    """Gives a few bytes at a time, as a pipe may."""

    def read1(self, size):
        return super().read1(self.chunk_size or size)


def names_or_error(text, chunk_size, *options):
    file, names = Trickle(text), []
    file.chunk_size = chunk_size
    try:
        for batch in Reader(file, *options):
            names += batch.names
    except InputError as error:
        names.append(str(error))
    return names


def target(data):
    mode, format, field, chunk_size = data[:4].ljust(4, b"\0")
    file = Trickle(data[4:])
    file.chunk_size = chunk_size
    input_format, field = (
        dict(enumerate(format_names(), 1)).get(format),
        dict(enumerate(FIELDS, 1)).get(field),
    )
    if chunk_size and data[4:].isascii():
        whole, pieces = (names_or_error(data[4:], size, input_format, field) for size in (0, chunk_size))
        assert whole == pieces
    enricher = Enricher(elastic=bool(mode & 4), only_dga=bool(mode & 8))
    hunter = Hunter(detector) if mode & 1 else None
    with suppress(InputError):
        detail_fields = {"time": "1"} if mode & 16 else {}
        for batch in Reader(
            file, input_format, field, bool(mode & 1), bool(mode & 2), detail_fields=detail_fields
        ):
            for column in batch._replace(records=None):
                assert column is None or len(list(column)) == len(batch.names)
            results = detector.score_block(batch.names)
            if hunter and batch.clients:
                hunter.add_batch(batch)
            if batch.records:
                enricher.header(batch.records), enricher.render(batch.records, results)
    for finding in hunter.findings() if hunter else ():
        for writer in finding_formats(colour=False).values():
            writer([finding], True).encode()


def zipped(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("names", text)
    return file.getvalue()


texts = [path.read_bytes() for path in sorted(SAMPLES.iterdir()) if path.stat().st_size < 20_000]
vendors = runpy.run_path(SAMPLES.parent / "readers" / "vendor_logs.py")
texts += [text.encode() for logs in ("TEXT_LOGS", "JSON_LOGS", "OTHER_LOGS") for _, _, text in vendors[logs]]
table = (SAMPLES / "table.csv").read_bytes()
texts += [compress(table) for compress in (gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped)]
texts.append(table.decode().encode("utf-16"))
fuzz(target, [bytes([mode, 0, 0, 0]) + text for text in texts for mode in (0, 1, 7)])
