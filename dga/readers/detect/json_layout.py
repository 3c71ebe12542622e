"""Recognise the JSON formats."""

import re
from collections.abc import Sequence

from dga._util.strings import StringArray
from dga.errors import Argument, InputError
from dga.readers.detect.logs import is_signed, lookup_layout, possible_lookups
from dga.readers.detect.records import ENOUGH_RECORDS, Record, marked_formats, name_titles, with_name_field
from dga.readers.formats import Format
from dga.readers.layout import Layout
from dga.readers.split import JsonScanner, split_lines
from dga.readers.syntax.json_records import check_nesting, parse_objects
from dga.readers.syntax.wrappers import MESSAGE_KEYS
from dga.readers.titles import flattened, format_titles

MIN_CERTAIN_JSON_SIZE = 1024  # bytes; less may be a list's invalid lines
MAX_RECORDS = 1000
QUERY_TITLE = re.compile(r"(?i)(query|qname|(query|question|qry).?name|rrname)$")
# Where the APIs of NextDNS, Pi-hole, Azure, Defender, Splunk, Technitium and Elasticsearch put their records.
RECORD_ARRAY = re.compile(
    rb'\s*\{.{0,20000}?"(data|queries|records|[Rr]esults|value|entries|hits)"\s*:\s*(?=\[\s*\{)', re.DOTALL
)


def detect_json(head: bytes, final: bool, formats: Sequence[Format], field: str | None) -> Layout | None:
    """Return the layout of JSON input. None means that more is needed or, if `final`, that it is not JSON."""
    lines, scanner = split_lines(head), JsonScanner()
    sample, scanned = list(lines.take(slice(ENOUGH_RECORDS))), StringArray(head, scanner.feed(head))
    json_lines = sample[0].strip() != "[" and 2 * len(list(parse_objects(sample))) >= len(sample)
    if not json_lines:
        check_nesting(scanner)
    texts = lines if json_lines else scanned
    records = list(map(flattened, parse_objects(texts.take(slice(MAX_RECORDS)))))
    if not (records or final):  # the layout is unknown until one record is complete
        return None
    for format in formats:
        if format.syntax == "document" and not field and (len(formats) == 1 or is_signed(head, format)):
            return Layout(format)
    layout = records_layout(texts, records, final, formats, field)
    if not (field or (layout and layout.header)) and (array := RECORD_ARRAY.match(head)):
        rest = head[array.end() :]
        items = StringArray(rest, JsonScanner().feed(rest))
        inner = list(map(flattened, parse_objects(items.take(slice(MAX_RECORDS)))))
        if (found := records_layout(items, inner, True, formats, field)) and found.header:
            layout = found._replace(array_key=array[1].decode())
    if layout:
        return layout._replace(json_lines=json_lines)
    if final and re.fullmatch(rb"\s*\[\s*\]\s*", head):
        return next((Layout(format) for format in formats if format.syntax == "json"), None)
    if final and (keys := list(dict.fromkeys(key for record in records for key in record))):
        problem = f"no domain field in this JSON, whose keys are {format_titles(keys)}: give its path with "
        raise InputError(problem, Argument("field"))
    if final and (len(head) > MIN_CERTAIN_JSON_SIZE or re.match(rb'\s*\[\s*"', head)):
        problem = "this JSON holds no known records: give a path with "
        raise InputError(problem, Argument("field"), ", or list the names with jq -r")
    return None


def records_layout(
    texts: StringArray, records: Sequence[Record], final: bool, formats: Sequence[Format], field: str | None
) -> Layout | None:
    """Return the layout of the first look-up of a known log, or else that of generic records."""
    for text in dict.fromkeys([*texts.take(slice(1)), *possible_lookups(texts, formats, field)]):
        if layout := lookup_layout(text, formats, field):
            return layout
    # A known log's other records may have a "host" or a "domain", which is no look-up.
    marked = [each for record in records[:ENOUGH_RECORDS] for each in marked_formats(record, formats)]
    has_query = any(QUERY_TITLE.search(title) for record in records for title in record)
    if not has_query and (logs := [format for format in marked if format.kind == "log"]):
        return Layout(logs[0]._replace(syntax="json")) if final else None
    format = next((format for format in formats if format.syntax == "json"), None)
    if not format or field:  # a record without the field may be of another type, and not show the format
        key = (field or "").replace("[]", "").rpartition(".")[2].lower().encode()
        return Layout(format) if format and (final or key in texts.data.lower()) else None
    # Only a title such as "query" counts inside an envelope. Log shippers put the sender in "host".
    top = [{k: v for k, v in each.items() if "." not in k or QUERY_TITLE.search(k)} for each in records]
    is_event = any(key in MESSAGE_KEYS or "." in key for record in records for key in record)
    if not (format := with_name_field(format, top, final or len(records) >= ENOUGH_RECORDS)):
        return None
    for record in top:
        for title in name_titles(format, record)[:1]:
            if "." in str(record[title]) and (final or not (is_event and title.lower().startswith("host"))):
                return Layout(format, header=tuple(record))
    return None
