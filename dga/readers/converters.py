"""Convert format-specific values to plain names, families, codes and addresses. See `Format.convert`."""

import re
from binascii import a2b_base64
from collections.abc import Callable

from dga._util.strings import StringArray


def is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def url_host(url: str) -> str:
    """Return the URL's host, or "" if that is an IP address."""
    from urllib.parse import urlsplit

    try:
        host = urlsplit(url.replace("[.]", ".")).hostname or url
    except ValueError:
        return url  # to be reported as invalid
    return "" if is_address(host) else host


def windows_name(name: str) -> str:
    """Convert a name such as `(7)example(3)com(0)` to example.com."""
    return ".".join([label.rpartition("(")[0] for label in name.split(")")[1:-1]]) or (
        name.removesuffix("(0)").strip(".") or "."
    )


def message_rcode(message: str) -> str:
    """Return the response code of a base64-encoded DNS message."""
    if len(header := from_base64(message[:12])) < 8:
        return ""
    rcode, answers = header[3] & 15, header[6] or header[7]
    return str(rcode) if rcode or answers else "NODATA"


def message_addresses(messages: StringArray) -> StringArray:
    """Return the addresses among the answers of each base64-encoded DNS message."""
    from dga.readers.binary.messages import parse_replies

    return parse_replies(StringArray.of(map(from_base64, messages))).answers


def from_base64(text: str) -> bytes:
    try:
        return a2b_base64(text)
    except ValueError:
        return b""


def bambenek_family(description: str) -> str:
    match = re.match(
        r"(?i)Domain used by (.+?)(?:\s[-\u2013]\s| DGA\b| \(| for |$)", " ".join(description.split())
    )
    return match[1] if match else ""


def dgarchive_family(seed: str) -> str:
    return seed.rpartition("_dga")[0]


def threatfox_family(malware: str) -> str:
    return "" if malware.lower() in ("none", "unknown", "unknown malware") else malware


def for_each(convert: Callable[[str], str]) -> Callable[[StringArray], StringArray]:
    return lambda column: StringArray.of(map(convert, column))


CONVERTERS = {"message_addresses": message_addresses} | {
    convert.__name__: for_each(convert)
    for convert in (
        url_host,
        windows_name,
        message_rcode,
        bambenek_family,
        dgarchive_family,
        threatfox_family,
    )
}
