"""Times in cells, and at the start of a log's lines."""

import io
import math
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from dga._util.strings import StringArray
from dga.readers import Reader
from dga.readers.dates import DateParser, TimeWarning
from dga.readers.timestamps import parse_timestamps

TEN = 1_714_557_600  # 2024-05-01 10:00:00 UTC
MESSAGE = " amber dnsmasq[700]: query[A] a.example from 2001:db8::10:20"
TIMESTAMPS = """\
Wed May  1 10:00:00 2024
May 1 12:00:00 CEST 2024
Wed May  1 13:00:00 +03 2024
Wed May 1 12:00:00 2024 +0200
Wed May  1 03:00:00 AM PDT 2024
Wed 01 May 2024 07:00:00 PM JST
Wed May 01 2024 12:00:00 GMT+0200 (Central European Summer Time)
Wed, 01 May 2024 12:00:00 +0200
Wed, 01 May 24 10:00:00 GMT
2024-05-01 12:00:00 +02:00
2024-05-01 12:00:00.000 +0200 CEST
2024-05-01 12:00:00+02
2024-05-01 12:00:00 GMT+2
2024-05-01 15:30:00 GMT+5:30
2024-05-01 05:00:00 UTC-05:00
2024-05-01t10:00:00z
2024-05-01T10:00Z
2024-05-01T12:00:00+02:00[Europe/Berlin]
2024-05-01 10:00:00,000
2024-05-01 10:00:00:000
2024/05/01 10:00:00
2024 May  1 10:00:00
[2024-05-01 10:00:00 UTC]
[01/May/2024:12:00:00 +0200]
01-May-24 10:00:00
01.05.24 10:00:00
5/1/24 10:00 AM
5/1/2024 10:00:00\u202fAM
5/1/2024 10:00:00 a.m.
May 1, 2024 @ 10:00:00.000
May 1st 2024, 10:00:00
1 May 2024 at 10:00
20240501T100000Z
20240501T120000+0200
20240501-100000
20240501 10:00:00
20240501100000
20240501100000.0Z
20240501100000000
202405011000
/Date(1714557600000)/
\\/Date(1714557600000+0200)\\/
133590312000000000
1714557600
[1714557600]
1714557600.000000
1714557600,000
1714557600000
1714557600000000
1714557600000000000
1.7145576E9
date=2024-05-01 time=10:00:00
date=2024-05-01 time=12:00:00 devname="fw" eventtime=1 tz="+0200"\
""".splitlines()
WRAPPERS = ["", "<13>", "<13>1 ", "123 <13>1 ", "name-1  | ", "dns.log:", "/var/log/2023-01-01/dns.log.1:12:"]
WRAPPERS += ["dns-2023-01-01T09:00:00.log:", "1600000000.log:", "20230101T090000Z.log:"]
NO_TIMES = [
    *("2024-13-01 10:00:00", "2023-02-29 10:00:00", "30 Feb 2024 10:00", "2612-05-01 10:00:00"),
    *("2024-05-01 25:00:00", "2024-05-01 10:61:00", "2024-05-01 10:00:99", "2024-05-01 13:00 AM"),
    *("2024-05-01T10:00:00+99:00", "0001-01-01T00:00:00Z", "1601-01-01T00:00:00Z", "10:00:00"),
    *("20241301100000", "240501100000", "123456789", "99999999999", "638501544000000000", "9" * 40, "53"),
    *("2001:db8::10:20", "2024:10:20::1", "May 1 10:20::1", "May 1 10:20:30:40:50:60", "192.0.2.7:53"),
    *("10.1.12.24", "10.1.12.24:53", "1714557600.example", "dnsmasq[1714557600]:", "junk 1 10:00:00"),
]


def times(texts, in_lines=False, day_first=None):
    return parse_timestamps(StringArray.of(texts), DateParser(day_first), in_lines).tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("timestamp", TIMESTAMPS)
def test_a_time_is_the_same_in_a_cell_and_behind_any_wrapper(timestamp):
    assert times([timestamp], day_first=False if "5/1/" in timestamp else None) == [TEN]
    wrappers = [each for each in WRAPPERS if not each.endswith("1 ") or "T" in timestamp[10:11]]
    lines = [wrapper + timestamp + MESSAGE for wrapper in wrappers]
    assert times(lines, True, False if "5/1/" in timestamp else None) == [TEN] * len(lines)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line",
    [
        "2024-05-01T10:00:00.000000000Z stdout F 01-May-2024 12:00:00.000 client",
        "May  1 10:00:00 amber named[7]: 01-May-2024 10:00:00.000 client",
        "May  1 12:00:00 amber unbound[7]: [1714557600] unbound[7:0] info:",
        '<189>May  1 12:00:00 fw date=2024-05-01 time=12:00:00 tz="+0200"',
        "1714557600.000000 amber dnsmasq[7]: query",
        "2024-05-01 10:00:00 2023 PACKET",
        *(f"2024-05-01 10:00:00 {host} named:" for host in ("cet", "EST-DNS", "PST.corp", "pm1", "- x")),
        "2024-05-01 10:00:00,192.0.2.7,a.example",
    ],
)
def test_which_time_of_a_line_counts(line):
    assert times([line], True) == [TEN]


@pytest.mark.parametrize("start", ["<13>", "7 ", "<13>7: *"])
@pytest.mark.parametrize("host", ["amber", "2001:db8::1", "2023.example", "pm", "4711"])
def test_syslog_has_no_year(start, host):
    (time,) = times([f"{start}May 24 10:00:00 {host} dnsmasq[7]: 1714557600 192.0.2.7/53 query"], True)
    moment = datetime.fromtimestamp(time, UTC)
    assert (moment.month, moment.day, moment.hour) == (5, 24, 10)
    assert -2 <= (datetime.now(UTC) - moment).days <= 366


def test_a_leap_day_with_no_year_is_the_latest_one():
    moment = datetime.fromtimestamp(times(["Feb 29 10:00:00" + MESSAGE], True)[0], UTC)
    assert (moment.month, moment.day) == (2, 29) and -2 <= (datetime.now(UTC) - moment).days <= 4 * 366


@pytest.mark.parametrize(
    "date", ["2024-05-01", "20240501", "1 May 2024", "May 1, 2024", "1.5.2024", "1 May 24"]
)
def test_a_date_alone_is_its_midnight_in_a_cell_only(date):
    assert times([date]) == [TEN - 10 * 3600]
    assert math.isnan(*times([date + MESSAGE], True))


@pytest.mark.parametrize("text", NO_TIMES)
def test_an_unknown_form_is_no_time(text):
    assert np.isnan([*times([text]), *times([text + MESSAGE], True)]).all()


@pytest.mark.parametrize("number", ["123456789", "20241301100000", "99999999999"])
def test_an_epoch_field_takes_no_implausible_number(number):
    with pytest.warns(TimeWarning, match="cannot be read"):
        (batch,) = Reader(io.BytesIO(f"ts,query\n{number},a.example\n".encode()), details=True)
    assert math.isnan(*batch.times)


@pytest.mark.parametrize(("zone", "in_lines"), [("IST", True), ("CST", False), ("Europe/Berlin", False)])
def test_a_doubtful_zone_warns_once(zone, in_lines):
    with pytest.warns(TimeWarning, match=f"'{zone}' is ambiguous or unknown") as caught:
        assert times([f"2024-05-01 10:00:00 {zone}"] * 2, in_lines) == [TEN, TEN]
    assert len(caught) == 1


def test_a_two_digit_year_that_may_be_first_warns():
    with pytest.warns(TimeWarning, match="24-05-01 is not read"):
        assert math.isnan(*times(["24-05-01 10:00"]))
    with pytest.warns(TimeWarning, match="13/05/24 is read with its year last"):
        assert times(["13/05/24 10:00"]) == [TEN + 12 * 86_400]
    assert times(["01-05-24 10:00"], day_first=True) == [TEN]


@pytest.mark.parametrize("in_lines", [False, True])
def test_times_equal_those_of_datetime(in_lines):
    draw = random.Random(0)
    layouts = ["%Y-%m-%dT%H:%M:%S.%f%z", "%a %b %d %H:%M:%S,%f %z %Y", "%d/%b/%Y:%H:%M:%S.%f %z"]
    layouts += ["%Y%m%dT%H%M%S.%f%z", "%B %d, %Y %I:%M:%S.%f %p GMT%z", "%d.%m.%Y %H:%M:%S.%f UTC%z"]
    texts, expected = [], []
    for _ in range(3000):
        zone = timezone(timedelta(minutes=15 * draw.randint(-48, 56)))
        moment = datetime.fromtimestamp(draw.uniform(1e9, 4e9), zone)
        seconds = moment.timestamp()
        numbers = [f"{seconds:.6f}", f"{seconds * 1e6:.0f}", f"{(seconds + 11_644_473_600) * 1e7:.0f}"]
        text = draw.choice([*map(moment.strftime, layouts), *numbers])
        texts.append(draw.choice(WRAPPERS[:2] + WRAPPERS[4:]) + text + MESSAGE if in_lines else text)
        expected.append(seconds)
    assert times(texts, in_lines, True) == pytest.approx(expected, abs=1e-4, rel=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("in_lines", [False, True])
def test_a_damaged_time_is_plausible_or_none_whatever_came_before(in_lines):
    draw = random.Random(0)
    texts = []
    for text in draw.choices(TIMESTAMPS, k=5000):
        at = draw.randrange(len(text))
        texts.append(
            text[:at] + draw.choice(["", *"0159:-+. T\udcff"]) + text[at + draw.choice([0, 1, 99]) :]
        )
    together = np.array(times(texts, in_lines, True))
    assert not ((together < -86_400) | (together > 4.103e9)).any()
    np.testing.assert_array_equal(together, [times([text], in_lines, True)[0] for text in texts])
