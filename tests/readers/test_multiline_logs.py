"""Logs whose records have several lines: journald's export, and Sysmon's events as text."""

import textwrap

import pytest
from test_chunking import check_chunkings
from test_readers import column, detail_rows, reading
from test_vendors import check
from vendor_logs import CLIENT, EPOCH, NAME, SYSMON_MESSAGE

from dga.errors import InputError
from dga.readers import Outcome

pytestmark = pytest.mark.filterwarnings("error")

CURSOR = f"s={'0a' * 16};i=1"
MESSAGES = ["started", f"query[A] {NAME} from {CLIENT}", f"reply {NAME} is NXDOMAIN"]
EXPORT = f"__CURSOR={CURSOR}\n__REALTIME_TIMESTAMP={EPOCH}000000\n_HOSTNAME=gw.example\n{{}}\n_PID=7\n\n"
VERBOSE = f"Wed 2024-05-01 12:00:00.000000 CEST [{CURSOR}]\n    _HOSTNAME=gw.example\n    MESSAGE={{}}\n"
JOURNALS = {
    "export": "".join(EXPORT.format(f"MESSAGE={each}") for each in MESSAGES),
    "binary": "".join(EXPORT.format(f"MESSAGE\n{chr(len(each)):\0<8}{each}") for each in MESSAGES),
    "verbose": "".join(map(VERBOSE.format, MESSAGES)),
    "with a heading": "-- Logs begin at Wed 2024-05-01. --\n" + "".join(map(VERBOSE.format, MESSAGES)),
}


@pytest.mark.parametrize("journal", JOURNALS)
def test_journals(journal):
    check(JOURNALS[journal], "dnsmasq", "NXDOMAIN")
    check_chunkings(JOURNALS[journal].encode(), [{"details": True}])


def test_a_journal_with_no_look_up_is_refused():
    with pytest.raises(InputError):
        column(reading(EXPORT.format("MESSAGE=started") * 3))


SOURCE = "Microsoft-Windows-Sysmon"
PROCESS = "Process Create:\r\nRuleName: -\r\nUtcTime: 2024-05-01 09:00:00.000\r\nImage: C:\\b.exe\r\nUser: u"
XML = (
    f"<Event>\r\n<Provider Name='{SOURCE}'/><Computer>{CLIENT}</Computer>\r\n"
    f"<Data Name='UtcTime'>1</Data>\r\n<Data Name='QueryName'>{NAME}</Data>\r\n</Event>"
)
VIEWER = "Level,Date and Time,Source,Event ID,Task Category\r\n"
ROW = f'Information,5/1/2024 12:00:00 PM,{SOURCE},22,Dns query (rule: DnsQuery),"{{}}"\r\n'
# The header, an event, and the client.
EVENTS = {
    "Event Viewer's CSV": (VIEWER, ROW, ""),
    "Event Viewer's text": (VIEWER.replace(",", "\t"), ROW.replace(",", "\t"), ""),
    "Event Viewer in German": ("Ebene,Datum und Uhrzeit,Quelle,Ereignis-ID,Aufgabenkategorie\r\n", ROW, ""),
    "Event Viewer's copy": (
        "",
        f"Log Name:      {SOURCE}/Operational\r\nComputer:      {CLIENT}\r\nDescription:\r\n{{}}\r\n"
        f"Event Xml:\r\n{XML}\r\n\r\n",
        CLIENT,
    ),
    "wevtutil": (
        "",
        f"Event[0]:\r\n  Log Name: {SOURCE}/Operational\r\n  Computer: {CLIENT}\r\n"
        "  Description: \r\n{}\r\n",
        CLIENT,
    ),
    "Splunk": (
        "",
        f"05/01/2024 12:00:00 PM\nLogName={SOURCE}/Operational\nComputerName={CLIENT}\nMessage={{}}\n",
        CLIENT,
    ),
    "Format-List": (
        "\r\n",
        f"TimeCreated  : 5/1/2024\r\nProviderName : {SOURCE}\r\nMessage : {{}}\r\n\r\n",
        "",
    ),
    "messages alone": ("", "{}\r\n", ""),
}


@pytest.mark.parametrize("others", [0, 2000])
@pytest.mark.parametrize("form", EVENTS)
def test_sysmon_events(form, others):
    header, event, client = EVENTS[form]
    message = textwrap.indent(SYSMON_MESSAGE, " " * 15 * (form == "Format-List")).lstrip()
    text = header + event.format(PROCESS) * others + event.format(message) * 2
    reader = reading(text, details=True)
    assert detail_rows(reader) == [(NAME, client, EPOCH, Outcome.NXDOMAIN, False)] * 2
    assert (reader.format.name, reader.damaged) == ("sysmon", 0)
    if not others:
        assert column(reading(text, input_format="sysmon")) == [NAME] * 2
        check_chunkings(text.encode(), [{}, {"details": True}])


@pytest.mark.parametrize("title", ["PSComputerName", "ComputerName"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_event_never_takes_the_computer_of_the_one_before(title, newline):
    def clients(*lines):
        text = "".join(newline.join(["", *lines, ""]).format(host) for host in ("pc-1", "pc-2"))
        return column(reading(text, details=True), "clients")

    computer, message = f"{title} : {{}}", f"Message : {SYSMON_MESSAGE}"
    assert clients(computer, message) == ["pc-1", "pc-2"]
    assert clients("Id : 22", message, computer) == ["", ""]


def test_an_event_that_is_cut_short_is_damaged():
    reader = reading(f"{SYSMON_MESSAGE}\n{SYSMON_MESSAGE.partition('QueryStatus')[0]}")
    assert (column(reader), reader.damaged, reader.first_damage.line) == ([NAME], 1, 9)
