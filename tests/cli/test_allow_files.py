"""What each kind of --allow file allows."""

import gzip
import os

import pytest

OURS = "qvhwzkxudjtpfo.org"
ZONES = ["com", "NET.", "http://ru/", "co.uk", "ddns.net", "mooo.com", "*.info", ".biz", "bazar"]
OTHERS = [
    f"xjkqwzrtplmvbn.{zone}"
    for zone in ("com", "net", "ru", "co.uk", "ddns.net", "mooo.com", "info", "biz", "bazar", "site")
]


@pytest.fixture
def allowed_by(cli, tmp_path):
    def run(content):
        path = tmp_path / "ours"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        done = cli("score", "--allow", path, input="\n".join([OURS, *OTHERS]))
        return [row.split("\t")[0] for row in done.stdout.splitlines() if row.endswith("allowed")], done

    return run


@pytest.mark.parametrize("output_format", ["tsv", "csv", "jsonl", "table"])
@pytest.mark.parametrize("first", [[OURS], []], ids=["name first", "suffix first"])
def test_saved_rows_allow_their_names_and_no_zone(cli, allowed_by, output_format, first):
    names = "\n".join([*first, *ZONES, ".", "a..b", "two words", "10.0.0.1", *[OURS] * 30])
    allowed, done = allowed_by(
        cli("score", "--format", output_format, "--input-format", "list", input=names).stdout
    )
    assert (allowed, done.returncode) == ([OURS], 0)
    assert "nothing" in done.stderr


@pytest.mark.parametrize("option", ["--enrich", "--elastic"])
@pytest.mark.parametrize(("header", "row"), [("query,count\n", "{},1\n"), ("", '{{"query":"{}"}}\n')])
def test_enriched_rows_allow_no_zone(cli, allowed_by, option, header, row):
    records = header + "".join(map(row.format, [OURS, *ZONES]))
    allowed, done = allowed_by(cli("score", option, input=records).stdout)
    assert allowed == [OURS]
    assert "allow nothing: com, net, ru" in done.stderr


@pytest.mark.parametrize("output_format", ["tsv", "table"])
def test_a_name_typed_below_saved_rows_is_allowed(cli, allowed_by, output_format):
    rows = cli("score", "--format", output_format, input=f"{OURS}\n" * 3).stdout
    allowed, done = allowed_by(f"{rows}{OTHERS[0]}  # ours\n")
    assert (allowed, done.stderr) == ([OURS, OTHERS[0]], "")


def test_a_top_list_allows_no_zone(allowed_by):
    rows = "".join(f"{rank},{name}\r\n" for rank, name in enumerate([OURS, *ZONES], 1))
    allowed, done = allowed_by(gzip.compress(rows.encode()))
    assert allowed == [OURS]
    assert "allow nothing: com, net, ru" in done.stderr


def test_a_table_allows_a_zone_only_with_a_wildcard(allowed_by):
    allowed, done = allowed_by("domain,why\n" + "".join(f"{name},ours\n" for name in [OURS, *ZONES]))
    assert allowed == [OURS, "xjkqwzrtplmvbn.info", "xjkqwzrtplmvbn.biz"]
    assert "allow nothing: com, net, ru" in done.stderr


@pytest.mark.parametrize("text", [f"Site\n{OURS}\n", f"\ufeffWebsite\r\n{OURS}\r\n", f"{OURS}\nco.uk\n"])
def test_a_bare_suffix_in_a_plain_list_is_an_error(allowed_by, text):
    _, done = allowed_by(text)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert all(part in done.stderr for part in ("ours: cannot allow", "write *.", "heading"))


def test_a_plain_list_warns_once_of_a_bare_tenant_zone(allowed_by):
    allowed, done = allowed_by("ddns.net\n*.mooo.com\n.ru\n")
    assert allowed == [f"xjkqwzrtplmvbn.{zone}" for zone in ("ru", "ddns.net", "mooo.com")]
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert "ours: every tenant of ddns.net is allowed" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_the_file_may_be_a_pipe(cli):
    assert "allowed" in cli("explain", "--allow", "/dev/stdin", OURS, input=OURS).stdout
