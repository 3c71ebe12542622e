"""Put the pieces of TCP streams and fragmented datagrams in order, in bounded memory."""

cimport cython

from heapq import heappop, heappush

cdef enum:
    OVERHEAD = 512  # bytes charged for each flow and each waiting piece
    MAX_WAITING_SIZE = 1 << 18  # for one flow
    MAX_GAP_SECONDS = 10
    MAX_GENERATION_SIZE = 16 << 20


cdef class Flow:
    """Passes pieces to `consume` in order, and each byte once. A gap that stays open too long is skipped."""

    def __cinit__(self):
        self.unread = b""

    cdef int add(self, const Metadata* metadata, int64_t offset, Payload piece) except -1:
        self.metadata = metadata[0]
        if offset <= self.position:
            self.advance(offset, piece)
            return self.release(False)
        if not self.waiting:
            self.waiting, self.gap_time = [], metadata.time
        heappush(self.waiting, (offset, piece.size, piece.data[:piece.captured]))
        self.waiting_size += piece.captured + OVERHEAD
        while self.waiting_size > MAX_WAITING_SIZE or metadata.time - self.gap_time > MAX_GAP_SECONDS:
            self.release(True)
            self.gap_time = metadata.time
        return 0

    cdef int advance(self, int64_t offset, Payload piece) except -1:
        """Consume what is new of a piece that starts at or before `position`."""
        piece = after(piece, self.position - offset)
        self.position += piece.size
        return self.consume(piece) if piece.size else 0

    cdef int release(self, bint skips_gap) except -1:
        """Consume the waiting pieces that are now in order."""
        cdef bytes data
        if skips_gap:
            self.note_gap()
            self.position = self.waiting[0][0]
        while self.waiting and self.waiting[0][0] <= self.position:
            offset, size, data = heappop(self.waiting)
            self.waiting_size -= len(data) + OVERHEAD
            self.advance(offset, Payload(data, len(data), size))
        return 0

    cdef int consume(self, Payload piece) except -1:
        raise NotImplementedError

    cdef int note_gap(self) except -1:
        raise NotImplementedError

    cdef int finish(self) except -1:
        """Give up on the missing pieces."""
        while self.waiting:
            self.release(True)
        return 0


cdef inline Py_ssize_t memory_of(Flow flow) noexcept:
    return OVERHEAD + len(flow.unread) + flow.waiting_size


@cython.final
cdef class FlowTable:
    """Flows by key, in two generations. One that is idle for a whole generation is finished and dropped.

    A generation ends after `timeout` seconds of capture time, or when it is full.
    """

    def __cinit__(self, double timeout):
        self.recent, self.older, self.timeout = {}, {}, timeout

    cdef Flow pop(self, bytes key):
        """Remove and return a flow, or None. `put` it back once it has been changed."""
        cdef Flow flow = self.recent.pop(key, None)
        if flow is None:
            return self.older.pop(key, None)
        self.recent_size -= memory_of(flow)
        return flow

    cdef int put(self, bytes key, Flow flow) except -1:
        self.recent[key] = flow
        self.recent_size += memory_of(flow)
        return self.rotate() if self.recent_size > MAX_GENERATION_SIZE else 0

    cdef int rotate(self) except -1:
        cdef Flow flow
        for flow in self.older.values():
            flow.finish()
        self.older, self.recent, self.recent_size = self.recent, {}, 0
        return 0

    cdef int expire(self, double time) except -1:
        """End the generation. Call it once `time` is past the deadline."""
        self.rotate()
        if time > self.deadline + self.timeout:
            self.rotate()
        self.deadline = time + self.timeout
        return 0

    cdef int finish(self) except -1:
        self.rotate()
        return self.rotate()
