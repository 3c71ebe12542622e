"""Logs as other tools export them give the right look-up, and ordinary tables are not taken for logs."""

import csv
import io
import json
import time

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from test_readers import column, reading
from test_vendors import check
from vendor_logs import (
    CLIENT,
    DNSMASQ,
    DNSMASQ_QUERY,
    EPOCH,
    FORTIGATE,
    ISO,
    JSON_LOGS,
    NAME,
    OCSF,
    PALO_ALTO,
    QUESTION,
    SYSMON_MESSAGE,
    TEXT_LOGS,
    UNBOUND,
    UNBOUND_QUERY,
    UNBOUND_REPLY,
    records,
)

from dga.errors import InputError
from dga.readers import Reader

pytestmark = pytest.mark.filterwarnings("error")

SERVER = "192.0.2.53"
THREAT = f'{PALO_ALTO}sinkhole,"",Suspicious DNS Query (generic:{NAME})(300000001),any,medium\n'
SQUID = f"{EPOCH}.000 0 {CLIENT} {{}} 4 CONNECT {NAME}:443 - HIER_NONE/- -\n"
ECS = {"@timestamp": ISO, "source": {"ip": CLIENT}, "dns": QUESTION | {"response_code": "NOERROR"}}
EXPORTS = {
    "date and time": (
        "csv",
        "NXDOMAIN",
        f"date,time,src,query,rcode\n2024-05-01,10:00:00,{CLIENT},{NAME},3\n",
    ),
    "a date beside a whole time": (
        "csv",
        "UNKNOWN",
        f"date,time,src,query\n2020-01-01,{ISO},{CLIENT},{NAME}\n",
    ),
    "Umbrella's dashboard": (
        "umbrella",
        "OTHER",
        f"Date,Time,Action,Identities,Internal IP,Domain\n2024-05-01,10:00:00,Blocked,x,{CLIENT},{NAME}\n",
    ),
    "dashes": (
        "zeek",
        "UNKNOWN",
        f"ts,id.orig_h,query,rcode,answers\n{EPOCH},{CLIENT},{NAME},-,-\n{EPOCH},{CLIENT},-,-,-\n",
    ),
    "a block's status": ("csv", "OTHER", f"time,src,query,rcode,status\n{ISO},{CLIENT},{NAME},0,blocked\n"),
    "direction under type": (
        "csv",
        "NXDOMAIN",
        f"time,src,dst,query,type,rcode\n{ISO},{CLIENT},{SERVER},{NAME},query,\n"
        f"{ISO},{SERVER},{CLIENT},{NAME},response,3\n",
    ),
    "Windows events with few columns": (
        "windows-analytical",
        "NXDOMAIN",
        f"EventTime,EventID,QNAME,Source,Destination,RCODE\n{ISO},256,{NAME},{CLIENT},,\n"
        f"{ISO},261,{NAME},{SERVER},,\n{ISO},257,{NAME},,{CLIENT},3\n",
    ),
    "a custom log of Log Analytics": (
        "windows-analytical",
        "UNKNOWN",
        records({"TimeGenerated": ISO, "EventID_d": 256, "QNAME_s": NAME, "Source_s": CLIENT}),
    ),
    "a Windows policy that allows": (
        "windows-analytical",
        "RESOLVED",
        f"EventTime,EventID,QNAME,Destination,RCODE,PolicyName\n{ISO},257,{NAME},{CLIENT},0,SplitBrain\n",
    ),
    "a Windows policy that denies": (
        "windows-analytical",
        "OTHER",
        f"EventTime,EventID,QNAME,Destination,RCODE,PolicyName\n{ISO},258,{NAME},{CLIENT},5,Block\n",
    ),
    "a Windows policy that ignores": (
        "windows-analytical",
        "OTHER",
        f"EventTime,EventID,QNAME,Source,PolicyName\n{ISO},256,{NAME},{CLIENT},\n{ISO},259,{NAME},,Block\n",
    ),
    "a Windows policy that ignores, as text": (
        "windows-analytical",
        "OTHER",
        f"{ISO} QUERY_RECEIVED: TCP=0; Source={CLIENT}; QNAME={NAME}.; QTYPE=1; XID=4\n"
        f"{ISO} IGNORED_QUERY: TCP=0; Reason=Policy; QNAME={NAME}.; QTYPE=1; XID=4; PolicyName=Block\n",
    ),
    "Pi-hole from the sqlite3 shell": (
        "pihole",
        "NXDOMAIN",
        f"7|{EPOCH}|1|2|{NAME}|{CLIENT}|{SERVER}#53||2|0.01|0\n",
    ),
    "Pi-hole through pandas": ("pihole", "OTHER", f"7.0,{EPOCH}.0,1.0,1.0,{NAME},{CLIENT},\n"),
    "an API's pages in an array": (
        "json",
        "NXDOMAIN",
        json.dumps([{"data": [{"time": ISO, "client": CLIENT, "domain": NAME, "rcode": 3}]}]),
    ),
    "CR line endings, and LF in a cell": (
        "sysmon",
        "NXDOMAIN",
        f'MachineName,Message\r{CLIENT},"{SYSMON_MESSAGE.replace(chr(13), "")}"\r',
    ),
    "Pi-hole before it kept replies": ("pihole", "OTHER", f"7|{EPOCH}|1|1|{NAME}|{CLIENT}|\n"),
    "Sysmon in Splunk's raw text": (
        "sysmon",
        "NXDOMAIN",
        records(
            {"result": {"host": "collector", "_raw": f"ComputerName={CLIENT}\nMessage={SYSMON_MESSAGE}"}}
        ),
    ),
    "Sysmon in syslog": (
        "sysmon",
        "NXDOMAIN",
        f"<14>1 {ISO} {CLIENT} Microsoft-Windows-Sysmon 4 - - {' '.join(SYSMON_MESSAGE.split())}\n",
    ),
    "Sysmon with Splunk's field names": (
        "sysmon",
        "NXDOMAIN",
        f"_time,host,EventCode,query,reply_code_id\n{ISO},{CLIENT},22,{NAME},9003\n",
    ),
    "the DNS client's events": (
        "sysmon",
        "NXDOMAIN",
        records(
            *(
                {"EventID": event, "EventTime": ISO, "Hostname": CLIENT, "QueryName": NAME} | status
                for event, status in [(3006, {}), (3008, {"QueryStatus": 9003})]
            )
        ),
    ),
    "Defender's parsed name": (
        "defender",
        "UNKNOWN",
        f"Timestamp,DeviceName,DnsQueryString\n{ISO},{CLIENT},{NAME}\n",
    ),
    "Azure Firewall with no reply": (
        "azure-firewall",
        "OTHER",
        f"TimeGenerated,SourceIp,QueryClass,QueryName,ResponseCode\n{ISO},{CLIENT},IN,{NAME},0\n",
    ),
    "CloudWatch's events": (
        "route53",
        "NXDOMAIN",
        records(
            {
                "events": [
                    {
                        "timestamp": EPOCH,
                        "message": json.dumps({"srcaddr": CLIENT, "query_name": NAME, "rcode": 3}),
                    }
                ]
            }
        ),
    ),
    "ECS denied": ("ecs", "OTHER", records(ECS | {"event": {"type": ["denied"]}})),
    "ECS reply": ("ecs", "RESOLVED", records(ECS | {"source": {"ip": SERVER}, "client": {"ip": CLIENT}})),
    "Elasticsearch's fields": ("ecs", "RESOLVED", records({"_index": "dns", "fields": ECS})),
    "OCSF denied": (
        "ocsf",
        "OTHER",
        records(OCSF | {"type_uid": 400301}, OCSF | {"type_uid": 400302, "rcode_id": 0, "action_id": 2}),
    ),
    "FortiGate's traffic first": (
        "fortigate",
        "UNKNOWN",
        f'logid="0" srcip={CLIENT} domain="corp.example"\n{FORTIGATE}eventtype="dns-query"\n',
    ),
    "Palo Alto with a header": ("palo-alto", "OTHER", f"Domain,Receive Time,Threat/Content Type\n{THREAT}"),
    "Palo Alto with a comma in a rule": ("palo-alto", "OTHER", THREAT.replace("r1", '"r1,r2"')),
    "Palo Alto with padding": ("palo-alto", "OTHER", THREAT.replace("THREAT", " THREAT ")),
    "Palo Alto with other dates": ("palo-alto", "OTHER", THREAT.replace("2024/05/01", "01.05.2024")),
    "Squid's login": ("squid", "RESOLVED", SQUID.format("TCP_DENIED/407") + SQUID.format("TCP_TUNNEL/200")),
    "Unbound's static zone": (
        "unbound",
        "OTHER",
        f"{UNBOUND_QUERY}{UNBOUND}example.com. static {CLIENT}@5 {NAME}. A IN\n{UNBOUND_REPLY}",
    ),
    "rsyslog's repeats": (
        "dnsmasq",
        "UNKNOWN",
        f"{DNSMASQ}message repeated 2 times: [ query[A] {NAME} from {CLIENT}]\n",
    ),
    "other programs": (
        "dnsmasq",
        "UNKNOWN",
        DNSMASQ_QUERY.join(
            [
                f'{ISO} gw sssd: op=find domain=corp.example\n{ISO} gw web: {{"domain":"corp.example"}}\n'
                f"{ISO} gw kernel: IN=eth0 DST={SERVER} service=dns\n"
            ]
            * 2
        ),
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports(export):
    name, outcome, text = EXPORTS[export]
    check(text, name, outcome)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_palo_alto_as_a_spreadsheet_saves_it(delimiter, quoting):
    csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(csv.reader([THREAT]))
    check(file.getvalue(), "palo-alto", "OTHER")


def test_a_palo_alto_hit_with_no_name_is_reported():
    reader = reading(THREAT.replace(",", ", ") + f"{PALO_ALTO}alert,,Domain generation algorithms(1),any\n")
    assert (column(reader), reader.damaged) == ([NAME], 1)


def test_a_type_of_0_is_no_query():
    assert column(reading(f"domain,type\n{NAME},0\n{NAME},1\n")) == [NAME, NAME]


def test_a_reply_goes_to_its_own_client_where_two_wait():
    rows = [f"{client},{SERVER},query" for client in "ab"] + [f"{SERVER},{client},reply" for client in "ab"]
    text = "query,src,dest,message_type\n" + "".join(f"{NAME},{row}\n" for row in rows)
    assert column(reading(text, details=True), "clients") == list("abab")


def test_naming_the_usual_field_keeps_the_rules_for_replies():
    name, outcome, text = JSON_LOGS[2]
    check(text, name, outcome, field="winlog.event_data.QNAME")


@pytest.mark.parametrize("container", ["csv", "parquet", "arrow", "pandas"])
def test_a_table_may_start_with_events_that_lack_the_marks(container):
    other = {"@timestamp": ISO, "event.dataset": "system.auth", "host.name": CLIENT}
    lookup = other | {"event.dataset": "endpoint.events.network", "dns.question.name": NAME}
    frame = pd.DataFrame([other] * 2500 + [lookup])
    parquet.write_table(table := pa.Table.from_pandas(frame), file := io.BytesIO())
    files = {"csv": frame.to_csv(index=False).encode(), "parquet": file.getvalue()}
    source = io.BytesIO(files[container]) if container in files else table if container == "arrow" else frame
    assert column(Reader(source, details=True), "clients") == [CLIENT]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("csv", f"rank,origin,host\n1,US,{NAME}\n"),
        ("csv", f"domain,status,client,upstream\n{NAME},1,acme,x\n"),
        ("csv", f"domain,reasons,root_domain\n{NAME},x,example.com\n"),
        ("json", records({"domain": NAME, "class_name": "dga"})),
        ("json", records({"domain": NAME, "logid": 1})),
        ("json", records({"domain": NAME, "event_type": "seen", "flow_id": 1})),
    ],
)
def test_one_shared_title_does_not_make_a_vendors_log(name, text):
    reader = reading(text)
    assert (column(reader), reader.format.name) == ([NAME], name)


def test_a_feeds_row_is_no_second_header():
    text = f"indicator,type\n{NAME},domain\nlocalhost,domain\nwpad,hostname\n"
    assert column(reading(text)) == [NAME, "localhost", "wpad"]


@pytest.mark.parametrize(
    "text",
    [
        JSON_LOGS[14][2] + JSON_LOGS[15][2],
        JSON_LOGS[8][2] + JSON_LOGS[7][2],
        f"query,client\n{NAME},{CLIENT}\nid,domain\n1,{NAME}\n",
    ],
    ids=["cloudflare and azure", "ecs and endpoint", "two tables"],
)
def test_a_second_format_that_seems_to_have_names_is_an_error(text):
    with pytest.raises(InputError, match="another layout"):
        column(reading(text, details=True))


def test_an_event_with_no_known_name_is_no_header():
    with pytest.raises(InputError, match="no names in this cef input"):
        column(reading(f"CEF:0|Maker|Box|1|1|DNS Query|3|src={CLIENT} cs1={NAME}\n"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "text", {name: text for name, _, text in TEXT_LOGS}.values(), ids=lambda text: text[-20:]
)
def test_long_lines_do_not_make_patterns_backtrack(text):
    line = text.splitlines()[-1]
    starts = [line[: len(line) * tenths // 10] for tenths in (3, 5, 7)]
    long = [each for start in starts for each in (start + "a" * 100_000, start * (100_000 // len(start)))]
    begin = time.process_time()
    assert next(iter(reading(text + "\n".join(long) + "\n"))).names[0].rstrip(".") == NAME
    assert time.process_time() - begin < 5
