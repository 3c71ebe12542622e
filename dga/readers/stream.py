"""Decompress and decode a file into chunks of UTF-8, each yielded as soon as it arrives."""

import codecs
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, Any, cast

from dga.errors import InputError
from dga.readers.split import count_lines

CHUNK_SIZE = 1 << 19
MAX_RECORD_SIZE = 16 << 20
MAX_DOCUMENT_SIZE = 256 << 20  # of JSON that is parsed whole
MAX_XZ_MEMORY = 128 << 20  # twice what xz -9 needs

COMPRESSION_MAGIC = {
    "gzip": (b"\x1f\x8b\x08",),
    "bzip2": tuple(
        b"BZh%d%s" % (level, magic) for level in range(1, 10) for magic in (b"1AY&SY", b"\x17rE8P")
    ),
    "xz": (b"\xfd7zXZ\0",),
    "zstd": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),
}
ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")

Chunks = Iterator[bytes]


def decoded_files(file: IO[bytes]) -> Iterator[Chunks]:
    """Yield the text of the file, or of each file in it if it is a zip archive."""
    return map(as_text, decompressed_files(file))


def decompressed_files(file: IO[bytes]) -> Iterator[Chunks]:
    """Yield the bytes of the file, or of each file in it if it is a zip archive."""
    head, chunks = peek(read_chunks(file))
    for member in zip_members(chunks) if head.startswith(ZIP_MAGIC) else [chunks]:
        yield decompressed(member)


def as_text(chunks: Chunks) -> Chunks:
    return with_line_feeds(decoded(chunks))


def line_blocks(chunks: Chunks, max_size: int = MAX_RECORD_SIZE) -> Iterator[tuple[int, bytes]]:
    """Regroup chunks into blocks of whole lines, each with the number of its first line."""
    unfinished, line = bytearray(), 1
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            check_size(len(unfinished) + chunk.find(b"\n"), line, max_size)
            block = b"".join((unfinished, memoryview(chunk)[:end]))
            unfinished.clear()
            yield line, block
            line += count_lines(block)
        unfinished += chunk[end:]
        check_size(len(unfinished), line, max_size)
    if unfinished:
        yield line, bytes(unfinished)


def line_feeds(count: int) -> Chunks:
    """Yield empty lines in place of lines that were consumed, so that line numbers stay right."""
    return (b"\n" * min(CHUNK_SIZE, count - done) for done in range(0, count, CHUNK_SIZE))


def check_size(size: int, line: int, max_size: int = MAX_RECORD_SIZE) -> None:
    if size > max_size:
        raise InputError(f"the record at line {line} is longer than the limit of {max_size >> 20} MB")


def read_chunks(file: IO[bytes]) -> Chunks:
    return iter(partial(getattr(file, "read1", file.read), CHUNK_SIZE), b"")


def peek(chunks: Chunks) -> tuple[bytes, Chunks]:
    """Return the start of a stream, and the unconsumed stream. Never waits for more than one line."""
    head = bytearray()
    for chunk in chunks:
        head += chunk
        if b"\n" in chunk or len(head) >= CHUNK_SIZE:
            break
    return bytes(head[:CHUNK_SIZE]), chain([bytes(head)], chunks)


def decoded(chunks: Chunks) -> Chunks:
    """Convert UTF-16 to UTF-8, and drop any byte order mark."""
    head, chunks = peek(chunks)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
    return chain([next(chunks).removeprefix(codecs.BOM_UTF8)], chunks)


def with_line_feeds(chunks: Chunks) -> Chunks:
    """Convert CR line endings, which spreadsheets on macOS can write, to LF."""
    head, chunks = peek(chunks)
    return chunks if b"\n" in head or b"\r" not in head else (chunk.replace(b"\r", b"\n") for chunk in chunks)


def decompressed(chunks: Chunks) -> Chunks:
    head, chunks = peek(chunks)
    for compression, magic in COMPRESSION_MAGIC.items():
        if head.startswith(magic):
            return decompress_members(chunks, compression)
    return chunks


def decompress_members(chunks: Chunks, compression: str) -> Chunks:
    # The libraries' file objects wait for a full buffer, and lose it if the archive is truncated.
    member: Any = None
    for data in chunks:
        while data or (member and not member.needs_input):
            if member is None:
                if not (data := data.lstrip(b"\0")):  # padding may follow a member
                    break
                member, error_type = new_decompressor(compression)
            try:
                text, data = member.decompress(data, CHUNK_SIZE), b""
            except error_type as error:
                over_limit = "memory" in str(error).lower()
                fault = "asks for more memory than the limit" if over_limit else "is corrupt"
                raise InputError(f"the {compression} data {fault} ({error})") from error
            if text:
                yield text
            if member.eof:
                member, data = None, member.unused_data
    if member:
        raise InputError(f"the {compression} data is truncated")


def new_decompressor(compression: str) -> tuple[Any, type[Exception]]:
    """Return a decompressor for one member, and the error that it raises."""
    if compression == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP), cast(type[Exception], igzip_lib.IsalError)
    if compression == "bzip2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if compression == "xz":
        import lzma

        return lzma.LZMADecompressor(memlimit=MAX_XZ_MEMORY), lzma.LZMAError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor(), zstd.ZstdError


def zip_members(chunks: Chunks) -> Iterator[Chunks]:
    import tempfile
    import zipfile
    import zlib

    errors = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)

    def contents(member: zipfile.ZipInfo) -> Chunks:
        # zipfile puts no bound on what one read of the other methods expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("the zip archive uses a method other than deflate: unpack it first")
        try:
            with archive.open(member) as file:
                yield from read_chunks(file)
        except errors as error:
            raise InputError(f"the zip archive cannot be read ({error})") from error

    # The archive's index is at its end, and pipes cannot seek.
    with tempfile.SpooledTemporaryFile(MAX_RECORD_SIZE) as copy:
        for chunk in chunks:
            copy.write(chunk)
        try:
            archive = zipfile.ZipFile(copy)
        except errors as error:
            raise InputError("the zip archive is truncated or corrupt") from error
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise InputError("this is a spreadsheet or another office document: save it as CSV")
        for member in archive.infolist():
            if member.file_size and not member.filename.startswith("__MACOSX/"):
                yield contents(member)
