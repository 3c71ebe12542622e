"""Split a Frame Streams file into frames, and decode each as a dnstap protocol buffer."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from dga.readers.binary.collector cimport Collector, Metadata
from dga.readers.binary.ip_addresses cimport set_address
from dga.readers.binary.wire cimport read32

from dga.errors import InputError
from dga.readers.stream import MAX_RECORD_SIZE

cdef Py_ssize_t MAX_SIZE = MAX_RECORD_SIZE

cdef enum:  # control frames
    MAX_CONTROL_SIZE = 512
    START = 2

cdef enum:  # protocol buffers' wire types
    VARINT = 0
    FIXED64 = 1
    BYTES = 2
    FIXED32 = 5

cdef enum:  # the numbers of fields in dnstap.proto
    MAX_FIELD = 15
    DNSTAP_MESSAGE = 14
    TYPE = 1
    QUERY_ADDRESS = 4
    RESPONSE_ADDRESS = 5
    QUERY_PORT = 6
    QUERY_TIME_SEC = 8  # each is followed by its nanoseconds
    RESPONSE_TIME_SEC = 12
    QUERY_MESSAGE = 10
    RESPONSE_MESSAGE = 14
    POLICY = 15
    POLICY_ACTION = 3

cdef enum:  # Message.Type: each query's is odd, and its response's is the next
    RESOLVER_QUERY = 3
    FORWARDER_QUERY = 7

cdef enum:  # Policy.Action
    NXDOMAIN = 1
    NODATA = 2
    DROP = 4
    LOCAL_DATA = 6


cdef struct Fields:  # by number; what is absent is 0
    uint64_t integers[MAX_FIELD + 1]
    const uint8_t* starts[MAX_FIELD + 1]
    Py_ssize_t sizes[MAX_FIELD + 1]


cdef inline Py_ssize_t read_varint(const uint8_t* data, Py_ssize_t size, uint64_t* value) noexcept:
    """Read an integer, and return its size, or 0 if it is malformed."""
    cdef Py_ssize_t at
    value[0] = 0
    for at in range(min(size, 10)):
        value[0] |= <uint64_t>(data[at] & 0x7F) << 7 * at
        if data[at] < 0x80:
            return at + 1
    return 0


cdef bint read_fields(const uint8_t* data, Py_ssize_t size, Fields* fields) noexcept:
    """Read a protocol buffer's fields, and return whether it is well formed."""
    cdef uint64_t key, value, number
    cdef Py_ssize_t used, byte, at = 0
    memset(fields, 0, sizeof(Fields))
    while at < size:
        used = read_varint(data + at, size - at, &key)
        if not used or key < 8:
            return False
        at += used
        number = key >> 3 if key >> 3 <= MAX_FIELD else 0  # 0 takes the fields that are not wanted
        if key & 7 in (VARINT, BYTES):
            used = read_varint(data + at, size - at, &value)
        elif key & 7 in (FIXED32, FIXED64):
            used, value = 4 if key & 7 == FIXED32 else 8, 0
            for byte in range(min(used, size - at)):
                value |= <uint64_t>data[at + byte] << 8 * byte
        else:
            return False
        at += used
        if not used or at > size or (key & 7 == BYTES and value > <uint64_t>(size - at)):
            return False
        if key & 7 == BYTES:
            fields.starts[number], fields.sizes[number] = data + at, value
            at += value
        else:
            fields.integers[number] = value
    return True


cdef inline bint read_nested(const Fields* outer, int number, Fields* inner) noexcept:
    return read_fields(outer.starts[number], outer.sizes[number], inner)


cdef Metadata metadata_of(const Fields* message, bint is_response) noexcept:
    cdef Metadata metadata
    cdef Fields policy
    memset(&metadata, 0, sizeof(Metadata))
    metadata.is_upstream = message.integers[TYPE] - is_response in (RESOLVER_QUERY, FORWARDER_QUERY)
    if not metadata.is_upstream:  # or else the asker is the resolver itself
        set_address(&metadata.client, message.starts[QUERY_ADDRESS], message.sizes[QUERY_ADDRESS])
        set_address(&metadata.server, message.starts[RESPONSE_ADDRESS], message.sizes[RESPONSE_ADDRESS])
        metadata.client_port = message.integers[QUERY_PORT] & 0xFFFF
    cdef const uint64_t* time = &message.integers[RESPONSE_TIME_SEC]
    if not (is_response and time[0]):
        time = &message.integers[QUERY_TIME_SEC]
    metadata.time = time[0] + time[1] / 1e9 if time[0] else NAN
    if message.sizes[POLICY] and read_nested(message, POLICY, &policy):
        metadata.is_blocked = policy.integers[POLICY_ACTION] in (NXDOMAIN, NODATA, DROP, LOCAL_DATA)
    return metadata


@cython.final
cdef class DnstapParser:
    cdef Collector collector
    cdef readonly int64_t count  # of data frames

    def __cinit__(self, Collector collector not None):
        self.collector = collector

    def parse(self, const uint8_t[::1] data not None):
        """Collect the DNS messages of the whole frames in `data`, and return the size of those frames."""
        cdef Py_ssize_t at = 0, size = 1
        while size and data.shape[0] - at >= 4:
            size = self.read_frame(&data[at], data.shape[0] - at)
            at += size
        return at

    def finish(self):
        """Do nothing, as no message spans frames."""

    cdef int require(self, bint condition, str fault) except -1:
        if not condition:
            raise InputError(f"the dnstap data is corrupt after frame {self.count:,}: {fault}")
        return 0

    cdef Py_ssize_t read_frame(self, const uint8_t* at, Py_ssize_t available) except -1:
        """Read a frame, and return its size, or 0 if it is not all there."""
        cdef Py_ssize_t size = read32(at)
        if not size:
            return self.read_control_frame(at, available) if available >= 8 else 0
        self.require(size <= MAX_SIZE, "a frame's length is impossible")
        if available < 4 + size:
            return 0
        self.count += 1
        self.add_message(at + 4, size)
        return 4 + size

    cdef Py_ssize_t read_control_frame(self, const uint8_t* at, Py_ssize_t available) except -1:
        cdef Py_ssize_t size = read32(at + 4)
        self.require(4 <= size <= MAX_CONTROL_SIZE, "a control frame's length is impossible")
        if available < 8 + size:
            return 0
        if read32(at + 8) == START:
            self.require(b"protobuf:dnstap.Dnstap" in at[8 : 8 + size], "a stream of another type follows")
        return 8 + size

    cdef int add_message(self, const uint8_t* frame, Py_ssize_t size) except -1:
        cdef Fields dnstap, message
        if not (read_fields(frame, size, &dnstap) and read_nested(&dnstap, DNSTAP_MESSAGE, &message)):
            self.collector.add_damage(self.count, "the protocol buffer is malformed")
            return 0
        cdef bint is_response = message.integers[TYPE] % 2 == 0
        cdef int field = RESPONSE_MESSAGE if is_response else QUERY_MESSAGE
        if not message.sizes[field]:
            self.collector.skipped.pass_over("frames logged without their DNS message")
            return 0
        cdef Metadata metadata = metadata_of(&message, is_response)
        metadata.number = self.count
        return self.collector.add(&metadata, message.starts[field], message.sizes[field])
