"""Which label is scored, however the name is written."""

import string
from importlib.resources import files
from pathlib import Path

import pytest
import tldextract
from hypothesis import given
from hypothesis import strategies as st

from dga._util.strings import StringArray
from dga.domains.parser import REASONS, VERDICTS, NameParser, host_of
from dga.domains.zones import SUFFIX_LIST, compile_rules, public_suffixes

PSL_CASES = Path(__file__).parents[3] / "shared/formats/psl/tests.txt"
LONGEST = ".".join(["a" * 63] * 3 + ["b" * 57, "com"])

labels = st.text(string.ascii_lowercase + string.digits + "-_", min_size=1, max_size=20)
domains = st.builds("x{}x.{}".format, labels, st.sampled_from(["com", "co.uk", "ddns.net", "bit"]))


@pytest.fixture(scope="module")
def uncurated():
    return NameParser(compile_rules(public_suffixes()))


def domains_of(parser, names):
    return list(parser.split(StringArray.of(names))[0])


def decision(parser, name):
    found, _, (status,) = parser.split(StringArray.of([name]))
    return found[0], VERDICTS[status], REASONS[status]


@pytest.mark.parametrize(
    "name",
    [
        "example.com",
        "ExAmPlE.COM",
        "example.com.",
        "www.example.com",
        "a.b.c.example.com",
        "*.example.com",
        "_ldap._tcp.example.com",
        "  example.com\r\n",
        "example.com:8443",
        "example.com/index.html",
        "//example.com/a",
        "https://www.example.com:443/a/b?c=d.org#e",
        "https://example.com?next=me@other.org",
        "https://example.com#me@other.org",
        "https://example.com\\@other.org",
        "https://other.org@example.com/",
        "ftp://user:p%40ss@example.com",
        pytest.param("https://example.com/" + "a" * 5000, id="long URL"),
        "me@example.com",
        "mailto:first.last+tag@example.com",
        "o'neil@example.com",
        "bounce-me=other.org@example.com",
        "example[.]com",
        "example(dot)com",
        "example[DOT]com",
        "me[at]example{.}com",
        "hxxp://example[.]com",
        "hXXps[://]www[.]example[.]com/a",
        "hxxp[:]//example.com",
        "example\N{IDEOGRAPHIC FULL STOP}com",
        "\N{FULLWIDTH LATIN CAPITAL LETTER E}xample.com",
    ],
)
def test_every_way_to_write_a_name_gives_its_registrable_domain(parser, name):
    assert decision(parser, name) == ("example.com", "benign", None)


@pytest.mark.parametrize(
    ("name", "label", "suffix"),
    [
        ("x.co.uk", "x", "co.uk"),
        ("www.x.co.uk", "x", "co.uk"),
        ("acgaaqsovipeos.ddns.net", "acgaaqsovipeos", "ddns.net"),
        ("www.someone.github.io", "someone", "github.io"),
        ("d27xxe7juh1us6.cloudfront.net", "cloudfront", "net"),
        ("0123456789abcdef.clo.footprintdns.com", "footprintdns", "com"),
        ("0123456789abcdef.a.e.e5.sk", "e5", "sk"),
        ("ec2-192-0-2-1.eu-west-1.compute.amazonaws.com", "amazonaws", "com"),
        ("abcdefgh.bit", "abcdefgh", "bit"),
        ("www.abcdefgh.bazar", "abcdefgh", "bazar"),
        ("abcdefgh.nosuchsuffix", "abcdefgh", "nosuchsuffix"),
        ("local.example.com", "example", "com"),
        ("192.0.2.1.example.com", "example", "com"),
        ("163.com", "163", "com"),
        ("BÜCHER.de", "xn--bcher-kva", "de"),
        ("bu\N{COMBINING DIAERESIS}cher.de", "xn--bcher-kva", "de"),
        ("XN--BCHER-KVA.de", "xn--bcher-kva", "de"),
        ("straße.de", "xn--strae-oqa", "de"),
        ("https://www.пример.рф/путь", "xn--e1afmkfd", "xn--p1ai"),
        pytest.param("a" * 63 + ".com", "a" * 63, "com", id="longest label"),
        pytest.param(LONGEST, "b" * 57, "com", id="longest name"),
        pytest.param(LONGEST + ".", "b" * 57, "com", id="longest name and its dot"),
        pytest.param("a." * 126 + "b", "a", "b", id="most labels"),
    ],
)
def test_the_label_before_the_suffix_is_scored(parser, name, label, suffix):
    found, opening, statuses = parser.split(StringArray.of([name]))
    assert (found[0], opening[0], statuses[0]) == (f"{label}.{suffix}", label, 0)


SPECIAL = ["arpa", "local", "internal", "lan", "home", "corp", "localdomain", "onion"]
SKIPPED = {
    "IP address": [
        "192.0.2.1",
        "192[.]0[.]2[.]1",
        "http://192.0.2.1:80/a",
        "2001:db8::1",
        "[2001:db8::1]:53",
    ],
    "special-use name": ["1.2.0.192.in-addr.arpa", "localhost", *(f"a.b.{zone}" for zone in SPECIAL)],
    "bare suffix": ["com", "co.uk", "CO.UK.", "ddns.net", "anything.ck", "."],
    "single label": ["qwhzkxjvbn", "wpad.", "http://intranet/"],
}
INVALID = {
    "empty name": ["", None, "  ", "http://", "me@"],
    "empty label": ["a..com", ".example.com", "example.com..", ".."],
    "label over 63 characters": ["a" * 64 + ".com", "a" * 64 + ".example.com", "ü" * 60 + ".de"],
    "name over 253 characters": [LONGEST + "s", "a." * 5000 + "com"],
    "bad character": [
        "exa mple.com",
        "example.com other.org",
        "example.com\tother.org",
        "example.com\0",
        "\x1b[31mexample.com",
        "example\x7f.com",
        "example,com",
        "other.org,me@example.com",
        "a.*.example.com",
        "example.com:http",
        "exa\N{NO-BREAK SPACE}mple.com",
        "[2001:db8::1]example.com",
    ],
    "bad Unicode": [b"caf\xe9.com", "caf\udce9.com", "\ud800.com", "a\N{RIGHT-TO-LEFT OVERRIDE}b.com"],
    "numeric suffix": ["example.123", "192.0.2", "999.0.2.1"],
}


@pytest.mark.parametrize("reason", SKIPPED | INVALID)
def test_a_name_that_cannot_be_scored_says_why(parser, reason):
    names = (SKIPPED | INVALID)[reason]
    expected = "", "skipped" if reason in SKIPPED else "invalid", reason
    assert {name: decision(parser, name) for name in names} == dict.fromkeys(names, expected)


def test_every_rule_of_the_list_is_applied_as_tldextract_applies_it(uncurated):
    our_copy = Path(files("dga.domains") / SUFFIX_LIST).as_uri()
    oracle = tldextract.TLDExtract(
        suffix_list_urls=[our_copy],
        cache_dir=None,
        fallback_to_snapshot=False,
        include_psl_private_domains=True,
    )
    zones = [host_of(rule.lstrip("!*.")) for rule in public_suffixes()]
    # Where a wildcard's child has rules of its own, tldextract forgets the wildcard for that bare child.
    wildcards = {rule[2:] for rule in public_suffixes() if rule.startswith("*.")}
    nested = {zone for zone in wildcards if zone.partition(".")[2] in wildcards}
    assert set(domains_of(uncurated, nested)) == {""}
    names = {prefix + zone for zone in zones for prefix in ("", "x.", "y.x.", "z.y.x.")} - nested
    expected = {
        name: found.top_domain_under_public_suffix for name in names if (found := oracle(name)).suffix
    }
    assert len(expected) > 30_000
    differences = zip(expected.items(), domains_of(uncurated, expected), strict=True)
    assert [(name, theirs, ours) for (name, theirs), ours in differences if theirs != ours] == []


@pytest.mark.skipif(not PSL_CASES.exists(), reason="needs the Public Suffix List's own test cases")
def test_the_lists_own_cases(uncurated):
    lines = PSL_CASES.read_text(encoding="utf-8").splitlines()
    cases = dict(line.split() for line in lines if line and not line.startswith("//"))
    expected = ["" if domain == "null" else domain.encode("idna").decode() for domain in cases.values()]
    assert domains_of(uncurated, cases) == expected


@given(
    domains,
    st.lists(labels, max_size=4),
    st.sampled_from(["{}", "{}.", "*.{}", "{}:53", "me@{}", "https://{}/a?b=c.org"]),
    st.sampled_from([str, str.upper, lambda name: name.replace(".", "[.]")]),
)
def test_wrapping_never_changes_the_domain(parser, domain, subdomains, wrapper, tokenize):
    assert decision(parser, tokenize(wrapper.format(".".join([*subdomains, domain]))))[0] == domain


@given(st.text("abcéüñжя中文", min_size=1, max_size=12))
def test_unicode_and_punycode_agree(parser, label):
    punycode = f"{label}.com".encode("idna").decode()
    assert domains_of(parser, [f"{label}.com", punycode]) == [punycode, punycode]


PIECES = [*"a1.-_@:/[]*\\ é\0", "com", "co.uk", "[.]", "://", "xn--", "a" * 62, "\udcff"]


@given(st.lists(st.binary() | st.text() | st.lists(st.sampled_from(PIECES)).map("".join), max_size=30))
def test_any_input_gives_a_reason_or_a_domain_that_stands_for_itself(parser, names):
    found, _, statuses = parser.split(StringArray.of(names))
    assert [bool(domain) for domain in found] == (statuses == 0).tolist()
    assert domains_of(parser, found) == list(found)
    assert [decision(parser, name)[0] for name in names] == list(found)


def test_long_domains_outgrow_the_first_buffer(parser):
    names = [f"{number:063}.com" for number in range(500)]
    assert domains_of(parser, names) == names


def test_texts_refuse_spans_outside_their_buffer():
    for span in (0, 4), (-1, 2), (2, 1):
        with pytest.raises(ValueError, match="outside the buffer"):
            StringArray(b"abc", [span])


@pytest.mark.parametrize("root", [".", "http://./"])
def test_the_root_is_the_empty_host(root):
    assert (host_of("example.com"), host_of(root)) == ("example.com", "")
