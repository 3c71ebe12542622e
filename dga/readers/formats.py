"""Every supported input format, as data.

To add one, add a `Format` to `ALL`. Within a syntax the first matching signature wins, so put it before any
more general format, such as `CSV` or `JSON`. A "rules" or "document" format also needs a function in its
parser, under `syntax/`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from dga.readers import converters


class Format(NamedTuple):
    """How to recognise a format, and where its records keep each attribute.

    A field is a place in a record: a column's title or number, or a JSON path. An attribute is what a field
    holds:

        name, family                    the domain name, and its malware family
        client, port, peer, peer_port   the source and destination; the side on port 53 is the server
        time, rcode, answers, blocked   when the look-up was made, and how it ended
        qtype, possible_qtype           the query type, and a field that may hold it or something else
        addresses, aaaa                 answers that are read only for their addresses, in one field or two
        ttl                             marks a record that is one answer, and has that answer's type
        epoch                           the time, if in an epoch field; `ReadContext.fields` adds it
        serial                          an id that a query shares with its replies

    `keep` and `query_marker` may use further attributes, such as "type".
    """

    name: str
    # "list", "table", "log", "dga feed", "threat feed", "blocklist", "top list" or "list of scores"
    kind: str
    syntax: str  # a key of `syntax.PARSERS`, or "lines" for a plain list
    # A regular expression that identifies the format. A table's is matched to its first row, joined by tabs.
    signature: str = ""
    fields: Mapping[str, str] = {}  # attribute -> comma-separated candidate fields, best first
    pattern: str = ""  # matches a text log's line, with a named group for each attribute
    damage_pattern: str = "(?!)"  # a line that matches this but not `pattern` is damaged
    keep: Mapping[str, tuple[str, ...]] = {}  # attribute -> values; records with other values are skipped
    query_marker: tuple[str, tuple[str, ...]] | None = None  # an attribute, and its values in queries only
    convert: Mapping[str, Callable[[str], str]] = {}  # attribute -> function to apply to each value
    # How the records that are not queries are read:
    #   "repeat"      each repeats a query, so it gives only the outcome
    #   "no client"   the same, and the client must be taken from the matching query
    #   "reversed"    the same, and the source is the server
    #   "as queries"  each counts as a look-up of its own
    replies: str = "repeat"
    lists_answers: bool = False  # if so, NOERROR with no answer does not count as resolved
    has_quoting: bool = True  # whether a table's cells may be quoted
    no_name_reason: str = "records with no name"  # their key in `Reader.passed_over`
    # A key of `Reader.passed_over` -> what to tell the user if such records are all that an input has.
    advice: Mapping[str, str] = {}


NAME_FIELDS = (
    "query,qname,query_name,QueryName,dns.question.name,dns.qry.name,dns_query,DnsQuery,rrname,domain,"
    "domains,domain_name,fqdn,indicator,ioc"
)
AMBIGUOUS_NAME_FIELDS = "hostname,host,url,name"  # these may also hold a path, a person or the client
EPOCH_FIELDS = "epoch,epoch_time,time_epoch,unix_time,unixtime,unix_timestamp"
GENERIC_DETAILS = {
    "client": "client,client_ip,client.ip,src_ip,src,source_ip,source.ip,srcaddr,SrcIpAddr,id.orig_h,ip.src,"
    "device_name,computer_name",
    "port": "src_port,source.port,udp.srcport",
    "peer": "server,server_ip,dest_ip,dst_ip,dest,dst,destination.ip,DstIpAddr,id.resp_h,ip.dst",
    "peer_port": "dest_port,dst_port,destination.port,udp.dstport,DstPortNumber,id.resp_p",
    "time": "ts,timestamp,@timestamp,time,_time,datetime,query_timestamp,frame.time_epoch,TimeGenerated,"
    f"UtcTime,{EPOCH_FIELDS},date",
    "rcode": "rcode_name,rcode,response_code,reply_code,dns.response_code,dns.flags.rcode,"
    "DnsResponseCodeName,result_code,QueryStatus",
    "qtype": "qtype,qtype_name,query_type,QueryType,query_type_name,DnsQueryType,DnsQueryTypeName,"
    "question_type,dns.question.type,dns.qry.type,record_type,rrtype",
    "possible_qtype": "type",
    "answers": "answers,answer,rdata,resolved_ip,resolved_ips,dns.resolved_ip,dns_answer,answer_ip,"
    "response_ip,QueryResults,DnsResponseName,answers.rdata,answers.data,dns.a",
    "aaaa": "dns.aaaa",
}
GENERIC_FIELDS = {
    "name": f"{NAME_FIELDS},{AMBIGUOUS_NAME_FIELDS}",
    "family": "family,malware_family,malware",
    **GENERIC_DETAILS,
}
ZEEK_FIELDS = {
    "name": "query",
    "client": "id.orig_h",
    "peer": "id.resp_h",
    "peer_port": "id.resp_p",
    "time": "ts",
    "rcode": "rcode_name,rcode",
    "qtype": "qtype,qtype_name",
    "answers": "answers",
}
ECS_FIELDS = {
    "name": "dns.question.name",
    "type": "dns.type",
    "client": "source.ip,client.ip",
    "port": "source.port",
    "peer": "destination.ip",
    "peer_port": "destination.port",
    "time": "@timestamp",
    "rcode": "dns.response_code",
    "qtype": "dns.question.type",
    "answers": "dns.resolved_ip",
    "addresses": "dns.resolved_ip,dns.answers.data",
}
ECS_QUERY = ("type", ("query", "request"))
QUERY_HAS_NO_RCODE = ("rcode", ("",))

# Loose, because a spreadsheet reformats these when it saves a file.
DATE = r"([^\t]*\d:\d\d[^\t]*|\d+[-/. ]\w+[-/. ]\d+|[45]\d{4}([.,]\d+)?)"
COUNT = r"\d{1,8}([.,]0+)?(E\+\d+)?"
DOTTED = r"[^\s.]*\.[\d.]*+\S+"  # has a dot, and is not a number or an IP address
UUID_PATTERN = r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
MISP_INDEX_ENTRIES = "events with no attributes"

LIST = Format("list", "list", "lines")
CSV = Format("csv", "table", "table", fields=GENERIC_FIELDS)
JSON = Format("json", "table", "json", fields=GENERIC_FIELDS)

ALL = (
    LIST,
    Format(
        "zeek",
        "log",
        "zeek",
        r"^#fields[\t,|]|^[\d.]+\tC\w+\t([^\t\n]*\t){9}C_INTERNET\t",
        ZEEK_FIELDS,
        lists_answers=True,
    ),
    # Tables with a header
    Format(
        "threatfox",
        "threat feed",
        "table",
        r"(?=.*\bioc.value\b)(?=.*\bioc.type\b).*\b(fk.malware|malware.printable)\b",
        {"name": "ioc_value", "type": "ioc_type", "family": "malware_printable,fk_malware"},
        keep={"type": ("domain",)},
        convert={"family": converters.threatfox_family},
    ),
    Format(
        "urlhaus",
        "threat feed",
        "table",
        r"(?=.*\bdate.?added\b).*\burl.status\b",
        {"name": "url"},
        convert={"name": converters.url_host},
        no_name_reason="URLs with no host name",
    ),
    Format("majestic", "top list", "table", r"GlobalRank\t", {"name": "Domain"}),
    Format(
        "crux",
        "top list",
        "table",
        rf"(origin\trank|rank\torigin)(?!.*(domain|query))(\t|$)|https?://[^\s/]+\t{COUNT}$",
        {"name": "origin,1"},
    ),
    Format(
        "tshark",
        "log",
        "table",
        r"(?!.*port\b)(?=.*\bdns\.flags\.rcode\b).*\b(ip\.dst|ipv6\.dst|_ws\.col\.(Destination|def_dst))\b",
        {
            "name": "dns.qry.name",
            "client": "_ws.col.Source,_ws.col.def_src,ip.src,ipv6.src",
            "peer": "_ws.col.Destination,_ws.col.def_dst,ip.dst,ipv6.dst",
            "time": GENERIC_DETAILS["time"],
            "rcode": "dns.flags.rcode",
            "qtype": "dns.qry.type",
            "addresses": "dns.a",
            "aaaa": "dns.aaaa",
        },
        query_marker=QUERY_HAS_NO_RCODE,
        replies="reversed",
    ),
    CSV,
    CSV._replace(name="tsv"),
    # Tables without a header
    Format(
        "scores",
        "list of scores",
        "table",
        r"[^\t]*\t([01]\.\d{6}\t(dga|benign)|\t(skipped|invalid))\b",
        {"name": "1"},
        has_quoting=False,
    ),
    Format(
        "umbrella",
        "log",
        "table",
        r"\d([^\t]*\t){6}(\d+ \(\w+\)|Other)\t\w+\t\S",
        {"name": "9", "client": "4,5", "time": "1", "rcode": "8", "blocked": "6", "qtype": "7"},
    ),
    Format(
        "bambenek",
        "dga feed",
        "table",
        DOTTED + r"\tDomain used by ",
        {"name": "1", "family": "2"},
        convert={"family": converters.bambenek_family},
    ),
    Format(
        "dgarchive",
        "dga feed",
        "table",
        DOTTED + r"(\t[^\t]*){3}\t\S+_dga",
        {"name": "1", "family": "5"},
        convert={"family": converters.dgarchive_family},
    ),
    Format(
        "netlab", "dga feed", "table", rf"[^\s.]+\t{DOTTED}\t{DATE}\t{DATE}$", {"name": "2", "family": "1"}
    ),
    # With no family, nothing says that the names are malware's.
    Format("netlab", "table", "table", rf"{DOTTED}\t{DATE}\t{DATE}$", {"name": "1"}),
    Format("top-list", "top list", "table", rf"{COUNT}\t{DOTTED}$", {"name": "2"}),
    # JSON
    Format("stix", "threat feed", "document", r'"type"\s*:\s*"bundle"|"spec_version"\s*:'),
    Format("dgarchive", "dga feed", "document", r'\A\s*\{\s*"[\w.-]+_dga(_\w+)?"\s*:\s*\['),
    Format(
        "misp",
        "threat feed",
        "document",
        rf'"(Attribute|Orgc)"\s*:|\A\s*\{{\s*"{UUID_PATTERN}"\s*:\s*\{{(?=[\s\S]*"info"\s*:)',
        advice={
            MISP_INDEX_ENTRIES: "a feed's manifest.json or an event index only lists events, "
            "so read the events' own files, each named UUID.json"
        },
    ),
    Format("threatfox", "threat feed", "document", r'(?s)\A(?=.*"ioc_type")(?=.*"malware_printable")'),
    Format(
        "sysmon",
        "log",
        "json",
        r'"Microsoft-Windows-Sysmon|"QueryName"\s*:',
        {
            "name": "QueryName,dns.question.name,winlog.event_data.QueryName,Event.EventData.QueryName,"
            "EventData.QueryName",
            "client": "Hostname,Computer,winlog.computer_name,host.name,Event.System.Computer,"
            "System.Computer",
            "time": "UtcTime,@timestamp,Event.EventData.UtcTime,EventData.UtcTime,EventTime",
            "rcode": "QueryStatus,sysmon.dns.status,winlog.event_data.QueryStatus,"
            "Event.EventData.QueryStatus,EventData.QueryStatus",
            "answers": "QueryResults,dns.resolved_ip,winlog.event_data.QueryResults",
            "addresses": "QueryResults,dns.resolved_ip,winlog.event_data.QueryResults,"
            "Event.EventData.QueryResults,EventData.QueryResults",
            "qtype": "QueryType,dns.question.type",
        },
    ),
    Format(
        "elastic-endpoint",
        "log",
        "json",
        r'"endpoint\.events\.',
        {**ECS_FIELDS, "client": "host.name,source.ip"},
        query_marker=ECS_QUERY,
        replies="as queries",
    ),
    Format(
        "ecs",
        "log",
        "json",
        r'"(dns\.)?question("\s*:\s*\{|\.name"\s*:)',
        ECS_FIELDS,
        query_marker=ECS_QUERY,
        replies="as queries",
    ),
    Format(
        "suricata",
        "log",
        "json",
        r'(?s)\A(?=.*"event_type")(?=.*"(flow_id|rrname)")',
        {
            "name": "dns.rrname,dns.queries.rrname",
            "event": "event_type",
            "type": "dns.type",
            "client": "src_ip",
            "port": "src_port",
            "peer": "dest_ip",
            "peer_port": "dest_port",
            "time": "timestamp",
            "rcode": "dns.rcode",
            "answers": "dns.answers.rdata,dns.grouped.A,dns.grouped.AAAA,dns.rdata",
            "qtype": "dns.rrtype,dns.queries.rrtype",
            "ttl": "dns.ttl",
        },
        keep={"event": ("dns",)},
        query_marker=("type", ("query", "request")),
        lists_answers=True,
    ),
    Format("zeek", "log", "json", r'"(id\.)?orig_h"\s*:', ZEEK_FIELDS, lists_answers=True),
    Format(
        "route53",
        "log",
        "json",
        r'(?s)\A(?=.*"query_name")(?=.*"srcaddr")',
        {
            "name": "query_name",
            "client": "srcaddr",
            "time": "query_timestamp",
            "rcode": "rcode",
            "qtype": "query_type",
            "answers": "answers.Rdata",
            "blocked": "firewall_rule_action",
        },
        lists_answers=True,
    ),
    Format(
        "adguard",
        "log",
        "json",
        r'"QH"\s*:',
        {
            "name": "QH",
            "client": "IP",
            "time": "T",
            "rcode": "Answer",
            "blocked": "Result.IsFiltered",
            "qtype": "QT",
            "addresses": "Answer",
        },
        convert={"rcode": converters.message_rcode, "addresses": converters.message_addresses},
    ),
    Format(
        "splunk",
        "table",
        "json",
        r'(?s)\A(?=.*"preview"\s*:)(?=.*"result"\s*:\s*\{)',
        {
            attribute: ",".join(f"result.{key}" for key in keys.split(","))
            for attribute, keys in {"name": NAME_FIELDS, **GENERIC_DETAILS}.items()
        },
    ),
    JSON,
    # Text logs
    Format(
        "windows-dns",
        "log",
        "pattern",
        r"^DNS Server log file creation| PACKET +\w+ +(UDP|TCP) +(Rcv|Snd) ",
        pattern=r"P +(?:(?P<type>Rcv)|Snd) +(?P<client>\S+) +\w+ +(?(type)|R +)Q +"
        r"\[[^\]]{0,32} (?P<rcode>\w+)\] +(?P<qtype>\S+) +(?P<name>.*\S)",
        damage_pattern=r" PACKET (?!.{0,160}\] +\S+ +\S)",
        query_marker=("type", ("Rcv",)),
        convert={"name": converters.windows_name},
    ),
    Format(
        "dnsmasq",
        "log",
        "pattern",
        r"\b(dnsmasq|pihole-FTL)(\[\d+\])?: |: (\d+ \S+ )?query\[[\w=]+\] \S+ from ",
        pattern=r": (?:(?:UDP |TCP )?(?P<serial>\d+) \S+/\d+ )?"
        r"(?:(?P<type>query)\[(?P<qtype>[^\]]{1,16})\]|reply|cached(?:-stale)?|config"
        r"|(?:\w+ )?(?P<blocked>blocked(?: upstream with \w+ address)?|denied|blacklisted|special domain)"
        r"|/\S+)"
        r" (?P<name>\S+(?: \S+){0,8}?) (?(type)from (?P<client>\S+)"
        r"|is (?:(?P<rcode>[A-Z]{5}\S*)|(?P<answers>\S+))(?: \(.{0,80}\))?\s*$)",
        damage_pattern=r" query\[",
        query_marker=("type", ("query",)),
        replies="no client",
    ),
    Format(
        "bind",
        "log",
        "pattern",
        r"\bclient (@\w+ )?[\da-fA-F.:]+#\d+[: ]",
        pattern=r"client (?:@\w+ )?(?P<client>[^\s#]+)#\d+(?:\S* ){1,8}?"
        r"(?:query|(?P<answer>answer)): (?P<name>\S+) IN (?P<qtype>\S+)"
        r"(?:(?(answer) .{0,80}?->| response:) (?P<rcode>\w+)(?P<addresses>.*))?",
        damage_pattern=r" query: (?!\S+ (CH|HS|ANY) )",
        query_marker=QUERY_HAS_NO_RCODE,
    ),
    Format(
        "unbound",
        "log",
        "pattern",
        r"\bunbound(\[[\d:a-f]+\]|:)|\[\d+:[\da-f]+\] (info|query|reply|notice|error): ",
        pattern=r": (?P<client>[\da-fA-F.:]+) (?P<name>\S+) (?P<qtype>\w+) IN(?: (?P<rcode>[A-Z]+) |\s*$)",
        damage_pattern=r"(info|query): [\da-f]*[.:][\da-f.:]+ (?!\S+ \w+ \w\w)",
        query_marker=QUERY_HAS_NO_RCODE,
    ),
    Format(
        "coredns",
        "log",
        "pattern",
        r'\[INFO\] \S+:\d+ - \d+ "|^CoreDNS-\d|^\.:\d+\r?$',
        pattern=r'INFO\] \[?(?P<client>[^\s\]]+)\]?:\d+ - \d+ "(?P<qtype>\S+) \S+ '
        r'(?P<name>.{1,1024}?) (?:udp|tcp) [^"]*"(?: (?P<rcode>[A-Z]+))?',
        damage_pattern=r"INFO\].{1,60}:\d+\W{1,5}\d+\W",
    ),
    # Blocklists
    Format("adblock", "blocklist", "rules", r"^(\[Adblock|! Title:|(@@)?\|\|[\w.*-]+\^)"),
    Format(
        "rpz",
        "blocklist",
        "rules",
        r"(?i)^(\$(TTL|ORIGIN)\b|\S*[ \t]+(\d+[ \t]+)?(IN[ \t]+)?(SOA\s|CNAME[ \t]+\S*\.\s))",
    ),
    Format(
        "hosts",
        "blocklist",
        "rules",
        r"^[ \t]*(0\.0\.0\.0|127\.0\.0\.1|::1?)([ \t]+\w[\w.-]*)+[ \t]*(#|\r?$)",
    ),
)

FORMATS = tuple(dict.fromkeys(format.name for format in ALL))
