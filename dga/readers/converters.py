"""Convert format-specific values to plain names, families, codes and addresses. See `Format.convert`."""

import re
from binascii import a2b_base64
from collections.abc import Callable
from contextlib import suppress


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
    try:
        header = a2b_base64(message[:12])
        rcode, answers = header[3] & 15, header[6] or header[7]
    except (ValueError, IndexError):
        return ""
    return str(rcode) if rcode or answers else "NODATA"


def message_addresses(message: str) -> str:
    """Return the A and AAAA records among the answers of a base64-encoded DNS message, joined by commas."""
    import socket

    families = {(b"\0\1", 4): socket.AF_INET, (b"\0\x1c", 16): socket.AF_INET6}  # by type and size
    addresses = []
    with suppress(ValueError, IndexError):
        data, at = a2b_base64(message), 12
        for _ in range(int.from_bytes(data[4:6])):
            at = name_end(data, at) + 4
        for _ in range(int.from_bytes(data[6:8])):
            header = name_end(data, at)
            size = int.from_bytes(data[header + 8 : header + 10])
            at = header + 10 + size
            if family := families.get((data[header : header + 2], size)):
                addresses.append(socket.inet_ntop(family, data[at - size : at]))
    return ",".join(addresses)


def name_end(message: bytes, at: int) -> int:
    """Return the offset after a name in a DNS message. It ends in an empty label or a pointer."""
    while 0 < message[at] < 64:
        at += message[at] + 1
    return at + (2 if message[at] else 1)


def bambenek_family(description: str) -> str:
    match = re.match(
        r"(?i)Domain used by (.+?)(?:\s[-\u2013]\s| DGA\b| \(| for |$)", " ".join(description.split())
    )
    return match[1] if match else ""


def dgarchive_family(seed: str) -> str:
    return seed.rpartition("_dga")[0]


def threatfox_family(malware: str) -> str:
    return "" if malware.lower() in ("none", "unknown", "unknown malware") else malware


CONVERTERS: dict[str, Callable[[str], str]] = {
    convert.__name__: convert
    for convert in (
        *(url_host, windows_name, message_rcode, message_addresses),
        *(bambenek_family, dgarchive_family, threatfox_family),
    )
}
