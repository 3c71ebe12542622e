"""Split the names in a log into domain and subdomain, and find the names inside those with a search suffix."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

from dga._util.hashset cimport flags_of, hash_finish, hash_step
from dga._util.strings cimport StringArray
from dga.domains.parser cimport MAX_LABEL, MAX_NAME, SCORED, Name, NameParser, label_of
from dga.readers.match cimport is_digit, lower, starts_with

from collections import namedtuple

import numpy as np

cdef enum:
    MIN_SUBDOMAIN = 4  # characters; a shorter one, such as www, carries too little
    MAX_SUBDOMAIN = 4 * MAX_NAME  # with every byte escaped
    MIN_GENERATED_LABEL = 6

HostNames = namedtuple("HostNames", "domains subdomains subdomain_keys is_local_service is_repaired valid_tails", module=__name__)

# Top-level domains that generators use and that nobody calls an internal zone...
CERTAIN_TLDS = "com org info biz xyz top"
# ...and those that may be both, as in host.de.example.com. Not ad, it or hr, which mostly are zones.
LIKELY_TLDS = (
    "net online site club shop space website pro name mobi click link bit bazar "
    "sbs cfd icu cyou buzz bond lol monster quest fun vip bid loan life today "
    "ru su cn cc pw tk ws to tv me co eu in us uk de fr nl kz ua tw so sx nu ml ga cf gq"
)
TWO_LABEL_SUFFIXES = "co.uk org.uk com.br com.cn com.au co.jp co.za co.in co.cc com.tr com.tw com.mx com.ua"

cdef uint64_t[::1] TLDS = np.array([int.from_bytes(tld.encode()) for tld in f"{CERTAIN_TLDS} {LIKELY_TLDS}".split()], np.uint64)
cdef uint64_t[::1] PAIRS = np.array([int.from_bytes(pair.encode()) for pair in TWO_LABEL_SUFFIXES.split()], np.uint64)
cdef Py_ssize_t CERTAIN_COUNT = len(CERTAIN_TLDS.split())


cdef inline bint is_host_byte(uint8_t byte) noexcept nogil:
    return c"a" <= lower(byte) <= c"z" or is_digit(byte) or byte == c"-" or byte == c"_"


cdef Py_ssize_t valid_tail(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    """Return where the longest run of valid labels that ends a name starts."""
    cdef Py_ssize_t at, start = size, end = size
    for at in range(size - 1, max(size - MAX_NAME, 0) - 1, -1):
        if text[at] == c"." and at + 1 < end and not (at and text[at - 1] == c"\\"):
            start, end = at + 1, at
        elif not is_host_byte(text[at]) or end - at > MAX_LABEL:
            break
    return start


cdef inline bint has_public_suffix(NameParser parser, const Name* name) noexcept nogil:
    return flags_of(&parser.table, name.zones[0])


cdef inline bint is_url(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    cdef const uint8_t* colon = <const uint8_t*>memchr(text, c":", size)
    return colon and starts_with(colon, text + size, "://")


def split_names(NameParser parser not None, StringArray names not None):
    """Return each name's registrable domain and what stands before it, which may hold any bytes.

    `is_repaired` marks the names that are no host names, but end in one of `valid_tails`. A subdomain keeps its
    letter case, unless a resolver has randomised that. Its key ignores case, and is 0 for a short one, which is left out.
    """
    spans = np.zeros((3, names.count, 2), np.int64)
    keys, flags = np.zeros(names.count, np.uint64), np.zeros((2, names.count), np.bool_)
    cdef int64_t[:, :, ::1] bounds = spans
    cdef uint64_t[::1] key = keys
    cdef uint8_t[:, ::1] flag = flags.view(np.uint8)
    cdef uint8_t[::1] out = np.empty(names.count * 24 + MAX_SUBDOMAIN + MAX_NAME, np.uint8)
    cdef Py_ssize_t row, at, size, tail, domain_size, prefix, used = 0
    cdef const uint8_t* text
    cdef bint is_valid, keeps_case
    cdef uint64_t state
    cdef Name name, repaired
    with nogil:
        for row in range(names.count):
            text, size = names.start(row), names.size(row)
            is_valid = parser.parse(text, size, &name) == SCORED
            size -= size > 0 and text[size - 1] == c"."
            # Base64 has slashes, so that a tunnel's name may parse as a URL with a made-up host.
            if not is_valid or (size != name.size and not has_public_suffix(parser, &name)):
                tail = valid_tail(text, size)
                if size <= MAX_SUBDOMAIN and not is_url(text, size):
                    if parser.parse(text + tail, size - tail, &repaired) == SCORED and has_public_suffix(parser, &repaired):
                        name, is_valid, flag[1, row] = repaired, True, True
                        bounds[2, row, 0], bounds[2, row, 1] = names.bounds[2 * row] + tail, names.bounds[2 * row + 1]
            if not is_valid:
                continue
            if not flag[1, row] and size != name.size:  # the host of a URL or the like
                text, size = name.host, name.size
            domain_size = name.size - name.starts[name.registrable]
            prefix = max(size - domain_size - 1, 0)
            if used + prefix + domain_size > out.shape[0]:
                with gil:
                    out = np.resize(out, 2 * out.shape[0])
            memcpy(&out[used], label_of(&name), domain_size)
            bounds[0, row, 0], bounds[0, row, 1] = used, used + domain_size
            used += domain_size
            if prefix < MIN_SUBDOMAIN:
                continue
            state, keeps_case = 0, not memcmp(text + prefix + 1, label_of(&name), domain_size)
            for at in range(prefix):
                state = hash_step(state, lower(text[at]))
                out[used + at] = text[at] if keeps_case else lower(text[at])
            bounds[1, row, 0], bounds[1, row, 1] = used, used + prefix
            key[row], flag[0, row] = hash_finish(state), is_local_service(text, text + size)
            used += prefix
    data = (<char*>&out[0])[:used]
    tails = StringArray(names.data, spans[2])
    return HostNames(StringArray(data, spans[0]), StringArray(data, spans[1]), keys, *flags, tails)


cdef inline bint is_local_service(const uint8_t* text, const uint8_t* end) noexcept nogil:
    """Return whether hosts ask for such a name only in their own network's zones."""
    return (
        starts_with(text, end, "wpad.")
        or starts_with(text, end, "isatap.")
        or starts_with(text, end, "_ldap._")
        or starts_with(text, end, "_kerberos.")
        or starts_with(text, end, "lb._dns-sd.")
    )


cdef inline Py_ssize_t index_of(const uint8_t* at, const uint8_t* end, uint64_t[::1] words) noexcept nogil:
    """Return the index of a short text among words that are packed into integers, or -1."""
    cdef uint64_t packed = 0
    cdef Py_ssize_t index
    if not 2 <= end - at <= 8:
        return -1
    while at < end:
        packed, at = packed << 8 | lower(at[0]), at + 1
    for index in range(words.shape[0]):
        if words[index] == packed:
            return index
    return -1


cdef inline const uint8_t* label_end(const uint8_t* at, const uint8_t* end) noexcept nogil:
    while at < end and at[0] != c".":
        at += 1
    return at


cdef inline bint may_be_generated(const uint8_t* label, const uint8_t* end) noexcept nogil:
    """Return whether a label is unlike a computer's name, which is short, numbered or hyphenated."""
    return end - label >= MIN_GENERATED_LABEL and not is_digit((end - 1)[0]) and not memchr(label, c"-", end - label)


def split_search_suffixes(StringArray names not None):
    """Return the public name at the start of each name, the suffix after it, and whether that is beyond doubt.

    Both strings are empty where a name has no top-level domain inside it.
    """
    spans, certain = np.zeros((2, names.count, 2), np.int64), np.zeros(names.count, np.bool_)
    cdef int64_t[:, :, ::1] bounds = spans
    cdef uint8_t[::1] is_certain = certain.view(np.uint8)
    cdef const uint8_t* label
    cdef const uint8_t* dot
    cdef const uint8_t* stop
    cdef const uint8_t* after
    cdef const uint8_t* end
    cdef Py_ssize_t row, tld
    cdef bint is_tenant
    with nogil:
        for row in range(names.count):
            label, end = names.start(row), names.start(row) + names.size(row)
            end -= end > label and (end - 1)[0] == c"."
            dot = label_end(label, end)
            is_tenant = may_be_generated(label, dot)  # as of ddns.net
            while dot < end:
                stop = label_end(dot + 1, end)
                if stop == end:
                    break
                tld, after = index_of(dot + 1, stop, TLDS), label_end(stop + 1, end)
                if tld >= 0 and index_of(dot + 1, after, PAIRS) >= 0:
                    tld, stop, after = 0, after, label_end(after + (after < end), end)
                # A last label alone is a search suffix only if it is private, as lan is, and com or br is not.
                if after == end and (end - stop <= 3 or index_of(stop + 1, end, TLDS) >= 0):
                    break
                if 0 <= tld < CERTAIN_COUNT or (tld >= 0 and (is_tenant or may_be_generated(label, dot))):
                    bounds[0, row, 0], bounds[0, row, 1] = names.bounds[2 * row], stop - names.base
                    bounds[1, row, 0], bounds[1, row, 1] = stop + 1 - names.base, end - names.base
                    is_certain[row] = tld < CERTAIN_COUNT
                    break
                label, dot = dot + 1, label_end(dot + 1, end)
    return StringArray(names.data, spans[0]), StringArray(names.data, spans[1]), certain
