"""Recognise the JSON formats."""

import re

from dga._util.strings import StringArray
from dga.errors import Argument, InputError
from dga.readers.detect.logs import lookup_layout, possible_lookups, signed_formats
from dga.readers.detect.records import QUERY_TITLE, marked_formats, titles_of, with_name_field
from dga.readers.formats import Formats
from dga.readers.layout import Layout
from dga.readers.split import JsonScanner, split_lines
from dga.readers.syntax.json_records import check_nesting, parse_objects
from dga.readers.syntax.wrappers import MESSAGE_KEYS
from dga.readers.titles import flattened, format_titles

MIN_CERTAIN_JSON_SIZE = 1024  # bytes; less may be a list's invalid lines
FIRST_RECORDS, MAX_RECORDS = 20, 1000
EMPTY_ARRAY = re.compile(rb"\s*\[\s*\]\s*")
# Where APIs put their records: NextDNS, Pi-hole, Azure, Splunk, Technitium, Elasticsearch and CloudWatch.
RECORD_ARRAY = re.compile(
    rb'(?s)[\s\[]*\{.{0,20000}?"(data|queries|records|[Rr]esults|value|entries|hits|events)"\s*:\s*(?=\[\s*\{)'
)


def detect_json(head: bytes, formats: Formats, field: str | None, final: bool = False) -> Layout | None:
    """Return the layout of JSON input. None means that more is needed or, if `final`, that it is not JSON."""
    texts, scanner = split_lines(head), JsonScanner()
    sample = list(texts.take(slice(FIRST_RECORDS)))
    json_lines = sample[0].strip() != "[" and 2 * len(list(parse_objects(sample))) >= len(sample)
    if not json_lines:
        texts = StringArray(head, scanner.feed(head))
        check_nesting(scanner)
    keys = [key for record in parse_objects(texts.take(slice(FIRST_RECORDS))) for key in flattened(record)]
    if not (keys or final):  # the layout is unknown until one record is complete
        return None
    documents = formats if len(formats) == 1 else signed_formats(head, formats, "document")
    if documents and documents[0].syntax == "document" and not field:
        return Layout(documents[0])
    layout = records_layout(texts, final, formats, field)
    if not (field or (layout and layout.header)) and (array := RECORD_ARRAY.match(head)):
        rest = head[array.end() :]
        inner = records_layout(StringArray(rest, JsonScanner().feed(rest)), True, formats, field)
        layout = inner._replace(array_key=array[1].decode()) if inner and inner.header else layout
    is_json = keys or len(head) > MIN_CERTAIN_JSON_SIZE or re.match(rb'\s*\[\s*"', head)
    if layout or not (final and is_json):
        return layout and layout._replace(json_lines=json_lines)
    known = f", whose keys are {format_titles(list(dict.fromkeys(keys)))}" if keys else ""
    problem = f"no domain field in this JSON{known}: give its path with "
    raise InputError(problem, Argument("field"), ", or list the names with jq -r")


def records_layout(texts: StringArray, final: bool, formats: Formats, field: str | None) -> Layout | None:
    """Return the layout of the first look-up of a known log, or else that of generic records."""
    for text in dict.fromkeys([*texts.take(slice(1)), *possible_lookups(texts, formats, field)]):
        if layout := lookup_layout(text, formats, field):
            return layout
    records = list(map(flattened, parse_objects(texts.take(slice(MAX_RECORDS)))))
    titles = {title for record in records for title in record}
    # A known log's other records may have a "host" or a "domain", which is no look-up.
    for record in () if any(map(QUERY_TITLE.search, titles)) else records[:FIRST_RECORDS]:
        if logs := [format for format in marked_formats(record, formats) if format.kind == "log"]:
            return Layout(logs[0]._replace(syntax="json")) if final else None
    format = next((format for format in formats if format.syntax == "json"), None)
    if not format or field or EMPTY_ARRAY.fullmatch(texts.data):
        # A record without the field may be of another type, and not show the format.
        key = (field or "").replace("[]", "").rpartition(".")[2].lower().encode()
        return Layout(format) if format and (final or key in texts.data.lower()) else None
    # Only a title such as "query" counts inside an envelope. Log shippers put the sender in "host".
    records = [{k: v for k, v in each.items() if "." not in k or QUERY_TITLE.search(k)} for each in records]
    is_event = not final and any(title in MESSAGE_KEYS or "." in title for title in titles)
    if format := with_name_field(format, records, None, final):
        for record in records:
            for title in titles_of(record, format, "name")[:1]:
                if "." in str(record[title]) and not (is_event and title.lower().startswith("host")):
                    return Layout(format, header=tuple(record))
    return None
