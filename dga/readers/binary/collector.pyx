"""Collect the DNS messages that a parser finds, each with its addresses and time."""

cimport cython

from dga._util.strings cimport StringArray
from dga.readers.binary.ip_addresses cimport MAX_ADDRESS_TEXT, is_unspecified, write_address

import numpy as np

METADATA = np.dtype(
    [
        *[(name, "V16") for name in ("client", "server")],
        ("time", np.float64),
        ("number", np.int64),
        *[(name, np.uint16) for name in ("client_port", "server_port")],
        *[(name, np.bool_) for name in ("is_cut", "is_blocked", "is_upstream")],
    ],
    align=True,
)
assert METADATA.itemsize == sizeof(Metadata)


@cython.final
cdef class Collector:
    """`skipped` counts what gives no message. `unit` is what the input consists of, such as "packet"."""

    def __cinit__(self, skipped, str unit):
        self.messages, self.spans, self.metadata = Buffer(), Buffer(), Buffer()
        self.skipped, self.unit = skipped, unit

    cdef int add(self, const Metadata* metadata, const uint8_t* message, Py_ssize_t size) except -1:
        cdef int64_t[2] span = [self.messages.size, self.messages.size + size]
        self.messages.append(message, size)
        self.spans.append(span, sizeof(span))
        return self.metadata.append(metadata, sizeof(Metadata))

    cdef int add_from_packet(self, const Metadata* packet, const uint8_t* message, Py_ssize_t size) except -1:
        """Add a message, given its source as the client. For a reply the two sides are swapped."""
        self.add(packet, message, size)
        cdef Metadata* added = <Metadata*>(self.metadata.data + self.metadata.size) - 1
        if size > 2 and message[2] & 0x80:
            added.client, added.client_port = packet.server, packet.server_port
            added.server, added.server_port = packet.client, packet.client_port
        return 0

    def add_damage(self, number, cause, count=1):
        self.skipped.add_damage(number, cause, count, self.unit)

    def take(self):
        """Return the messages since the last call, and an array of their METADATA."""
        messages = StringArray(self.messages.take(), np.frombuffer(self.spans.take(), np.int64))
        return messages, np.frombuffer(self.metadata.take(), METADATA)


def format_addresses(addresses):
    """Return a column of METADATA's addresses as text. An unspecified address is empty."""
    cdef const uint8_t[:, :] octets = addresses.view((np.uint8, 16))
    spans = np.empty((len(octets), 2), np.int64)
    cdef int64_t[:, ::1] span = spans
    cdef Buffer texts = Buffer()
    cdef uint8_t* out = texts.reserve(len(octets) * MAX_ADDRESS_TEXT)
    cdef const Address* address
    cdef Py_ssize_t row
    for row in range(len(octets)):
        address, span[row, 0] = <const Address*>&octets[row, 0], texts.size
        if not is_unspecified(address):
            texts.size += write_address(address, out + texts.size)
        span[row, 1] = texts.size
    return StringArray(texts.take(), spans)
