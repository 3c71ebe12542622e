"""Find the registrable label in a name, URL or e-mail address as people write it."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcmp, memcpy, strlen

from dga._util.hashset cimport flags_of, hash_finish, hash_step, prefetch_probe, view_hashset
from dga._util.strings cimport StringArray

import numpy as np

from dga._util.strings import to_bytes

REASONS = (
    None,
    "established",
    "allowed",
    "IP address",
    "special-use name",
    "bare suffix",
    "single label",
    "empty name",
    "empty label",
    "label over 63 characters",
    "name over 253 characters",
    "bad character",
    "bad Unicode",
    "numeric suffix",
)
# The verdict that goes with each reason, unless the score flags the name.
VERDICTS = ("benign",) * FIRST_SKIPPED + ("skipped",) * (FIRST_INVALID - FIRST_SKIPPED)
VERDICTS += ("invalid",) * (len(REASONS) - FIRST_INVALID)

cdef enum:
    MAX_AUTHORITY = 2048  # room for a user name, and for 253 characters of four bytes each

cdef enum:  # flags of a suffix rule
    PARENT = 1  # a longer rule lies under this zone
    SUFFIX = 2
    WILDCARD = 4
    EXCEPTION = 8
    SPECIAL = 16  # a special-use top-level domain, such as .local
    SHARED = 32  # a suffix for its tenants, while its apex is an ordinary registrable domain

RULE_FLAGS = {
    "parent": PARENT,
    "suffix": SUFFIX,
    "wildcard": WILDCARD,
    "exception": EXCEPTION,
    "special": SPECIAL,
    "shared": SHARED,
}

cdef uint8_t LOWERED[256]  # 0 for a byte that no host name holds
for character in "abcdefghijklmnopqrstuvwxyz0123456789-_.":
    LOWERED[ord(character)] = LOWERED[ord(character.upper())] = ord(character)

cdef enum:
    DEFANG_FORMS = 8

cdef const char* DEFANGED[DEFANG_FORMS]
DEFANGED[:] = [b".", b"dot", b"DOT", b"@", b"at", b"AT", b":", b"://"]
cdef const char* REFANGED[DEFANG_FORMS]
REFANGED[:] = [b".", b".", b".", b"@", b"@", b"@", b":", b"://"]


@cython.final
cdef class NameParser:
    """Applies a table of suffix rules, as `dga.domains.zones.suffix_rules` builds it."""

    def __cinit__(self, rules):
        self.table = view_hashset(rules)
        self.rules = rules

    def __reduce__(self):
        return NameParser, (self.rules,)

    cdef Status parse(self, const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil:
        cdef Status status = read_host(text, size, name)
        return self.find_suffix(name) if status == SCORED else status

    cdef Status read(self, const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil:
        """The first half of `parse`: find the host's labels, and prefetch the rules that `find_suffix` will read."""
        cdef Status status = read_host(text, size, name)
        if status == SCORED:
            prefetch_probe(&self.table, name.zones[name.labels > 1])
            prefetch_probe(&self.table, name.zones[0])
        return status

    cdef Status find_suffix(self, Name* name) noexcept nogil:
        cdef uint8_t parent_flags = flags_of(&self.table, name.zones[0]), flags
        cdef int depth
        if parent_flags & SPECIAL:
            return SPECIAL_USE
        if name.labels == 1:
            return BARE_SUFFIX if parent_flags else SINGLE_LABEL
        name.registrable = 1
        for depth in range(1, name.labels):
            if not parent_flags & (PARENT | WILDCARD):
                break
            flags = flags_of(&self.table, name.zones[depth])
            if flags & EXCEPTION:
                name.registrable = depth
                break
            if flags & SUFFIX or parent_flags & WILDCARD or flags & SHARED and has_tenant(name, depth):
                name.registrable = depth + 1
            parent_flags = flags
        return SCORED if name.registrable < name.labels else BARE_SUFFIX

    def split(self, StringArray names not None):
        """Return each name's registrable domain, its registrable label, and the name's index in REASONS.

        Both strings are empty for a name that cannot be scored.
        """
        spans = np.zeros((2, names.count, 2), np.int64)
        statuses = np.empty(names.count, np.uint8)
        cdef int64_t[:, :, ::1] bounds = spans
        cdef uint8_t[::1] status = statuses
        cdef uint8_t[::1] out = np.empty(names.count * 16 + MAX_NAME, np.uint8)
        cdef Py_ssize_t row, used = 0, size
        cdef Name name
        with nogil:
            for row in range(names.count):
                status[row] = self.parse(names.start(row), names.size(row), &name)
                if status[row] != SCORED:
                    continue
                size = name.size - name.starts[name.registrable]
                if used + size > out.shape[0]:
                    with gil:
                        out = np.resize(out, 2 * out.shape[0])
                memcpy(&out[used], label_of(&name), size)
                bounds[0, row, 0] = bounds[1, row, 0] = used
                bounds[1, row, 1] = used + label_size(&name)
                used += size
                bounds[0, row, 1] = used
        data = (<char*>&out[0])[:used]
        return StringArray(data, spans[0]), StringArray(data, spans[1]), statuses


def host_of(text):
    """Return the lower-case ASCII host in `text`, or None for an IP address. Raise ValueError if it is invalid."""
    cdef bytes raw = to_bytes(text)
    cdef Name name
    cdef Status status = read_host(<const uint8_t*>raw, len(raw), &name)
    if status >= FIRST_INVALID:
        raise ValueError(REASONS[status])
    return None if status == IP_ADDRESS else name.host[:name.size].decode()


cdef inline bint has_tenant(const Name* name, int depth) noexcept nogil:
    """Return whether a tenant stands left of label `depth`. www and labels like _tcp are the zone's own."""
    if depth + 1 == name.labels:
        return False
    cdef int start = name.starts[depth + 1]
    cdef bint is_www = name.starts[depth] - start == 4 and memcmp(&name.host[start], b"www", 3) == 0
    return not is_www and name.host[start] != c'_'


cdef inline Status read_host(const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil:
    cdef Status status = read_labels(text, size, name)
    if status == BAD_CHARACTER or status == LONG_NAME:
        return read_embedded(text, size, name)
    return status


cdef Status read_labels(const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil:
    """Read a bare ASCII host name."""
    if size == 0:
        return EMPTY
    size -= text[size - 1] == c'.'
    if size == 0:
        name.size = 0
        return BARE_SUFFIX
    if size > MAX_NAME:
        return LONG_NAME
    cdef int at = size, end, labels = 0
    cdef uint8_t character
    cdef uint64_t state = 0
    while at >= 0:
        end = at
        while at > 0:
            character = name.host[at - 1] = LOWERED[text[at - 1]]
            if character == c'.':
                break
            if character == 0:
                return BAD_CHARACTER
            state = hash_step(state, character)
            at -= 1
        if at == end or end - at > MAX_LABEL:
            return BAD_CHARACTER if has_bad_character(text, at) else EMPTY_LABEL if at == end else LONG_LABEL
        name.starts[labels] = at
        name.zones[labels] = hash_finish(state)
        labels += 1
        state = hash_step(state, c'.')
        at -= 1
    name.size = size
    name.labels = labels
    if labels > 1 and all_digits(&name.host[name.starts[0]], size - name.starts[0]):
        return IP_ADDRESS if is_dotted_quad(name) else NUMERIC_SUFFIX
    return SCORED


cdef Status read_embedded(const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil:
    """Read the host out of a URL, an e-mail address or a defanged, padded or Unicode name."""
    while size and is_blank(text[size - 1]):
        size -= 1
    while size and is_blank(text[0]):
        text += 1
        size -= 1
    cdef Py_ssize_t at
    for at in range(size):
        if text[at] <= c' ' or text[at] == 127:
            return BAD_CHARACTER

    cdef uint8_t refanged[MAX_AUTHORITY]
    cdef Py_ssize_t end = refang(text, size if size < MAX_AUTHORITY else MAX_AUTHORITY, refanged)
    cdef Py_ssize_t authority = after_scheme(refanged, end), start = authority
    for at in range(authority, end):
        if refanged[at] in b"/?#" or refanged[at] == c'\\' and authority:
            end = at
            break
        if refanged[at] == c'@':
            start = at + 1
    else:
        if size > MAX_AUTHORITY:
            return LONG_NAME
    if not authority and has_bad_character(refanged, start, b"@+%':="):
        return BAD_CHARACTER

    cdef const uint8_t* colon = <const uint8_t*>memchr(&refanged[start], c':', end - start)
    if colon:
        if not all_digits(colon + 1, &refanged[end] - colon - 1):
            return read_ipv6(&refanged[start], end - start)
        end = colon - &refanged[0]
    if end - start > 2 and refanged[start] == c'*' and refanged[start + 1] == c'.':
        start += 2
    for at in range(start, end):
        if refanged[at] > 127:
            return read_unicode(&refanged[start], end - start, name)
    return read_labels(&refanged[start], end - start, name)


cdef Py_ssize_t refang(const uint8_t* text, Py_ssize_t size, uint8_t* out) noexcept nogil:
    """Copy `text` with `[.]`, `(dot)` and the like put back. Return the new size."""
    cdef Py_ssize_t at = 0, used = 0, inner
    cdef int kind
    while at < size:
        for kind in range(<int>DEFANG_FORMS if text[at] in b"[({" else 0):
            inner = strlen(DEFANGED[kind])
            if at + inner + 1 < size and text[at + inner + 1] in b"])}":
                if memcmp(&text[at + 1], DEFANGED[kind], inner) == 0:
                    memcpy(&out[used], REFANGED[kind], strlen(REFANGED[kind]))
                    used += strlen(REFANGED[kind])
                    at += inner + 2
                    break
        else:
            out[used] = text[at]
            used += 1
            at += 1
    return used


cdef Py_ssize_t after_scheme(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at = 0
    while at < size and (LOWERED[text[at]] or text[at] == c'+'):
        at += 1
    if at + 3 <= size and memcmp(&text[at], b"://", 3) == 0:
        return at + 3
    return 2 if size >= 2 and memcmp(text, b"//", 2) == 0 else 0


cdef Status read_unicode(const uint8_t* text, Py_ssize_t size, Name* name) noexcept with gil:
    import idna

    try:
        labels = idna.uts46_remap(text[:size].decode(), std3_rules=False).split(".")
    except UnicodeError:
        return BAD_UNICODE
    if max(map(len, labels)) > MAX_LABEL:  # punycode takes quadratic time
        return LONG_LABEL
    cdef bytes host = b".".join(
        [label.encode() if label.isascii() else b"xn--" + label.encode("punycode") for label in labels]
    )
    return read_labels(<const uint8_t*>host, len(host), name)


cdef Status read_ipv6(const uint8_t* text, Py_ssize_t size) noexcept with gil:
    import ipaddress
    import re

    try:
        ipaddress.IPv6Address(re.sub(r"^\[(.*)\](:\d*)?$", r"\1", text[:size].decode()))
    except ValueError:
        return BAD_CHARACTER
    return IP_ADDRESS


cdef bint has_bad_character(const uint8_t* text, Py_ssize_t size, const char* allowed=b"") noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        if not LOWERED[text[at]] and not memchr(allowed, text[at], strlen(allowed)):
            return True
    return False


cdef inline bint is_blank(uint8_t character) noexcept nogil:
    return character in b" \t\r\n"


cdef inline bint all_digits(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        if not c'0' <= text[at] <= c'9':
            return False
    return True


cdef bint is_dotted_quad(const Name* name) noexcept nogil:
    cdef int at, octet = 0
    for at in range(name.size):
        if name.host[at] == c'.':
            octet = 0
            continue
        octet = 10 * octet + name.host[at] - c'0'
        if octet > 255 or not all_digits(&name.host[at], 1):
            return False
    return name.labels == 4
