"""The command line, as a shell sees it."""

import csv
import gzip
import io
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pytest

import dga
from dga.cli import COMMANDS
from dga.cli.options import parse_rate

HEXER, WORDS = "9c41e07b5ad2f8630be17d4a.net", "gardenwindow.org"
NAMES = [HEXER, WORDS, "wikipedia.org", "bücher.wikipedia.org", "printer.local", "a..b", HEXER]
LIST = "\n".join(NAMES) + "\n"
HOSTILE = (
    b'ok.com\na\tb.com\n\x1b[2Jc.com\n\xff.com\nd\\e.com\n=1+1\n@f.com\n-g.com\n"h",i;j\nk\xe2\x80\xael.com\n'
)

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and terminals")
full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def use_tiny_model(tiny_model, monkeypatch):
    monkeypatch.setenv("DGA_MODEL", str(tiny_model))


@pytest.fixture(scope="module")
def detector(tiny_model):
    return dga.Detector(tiny_model)


@pytest.fixture(scope="module")
def long_list(tiny_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "names.txt"
    path.write_bytes(tiny_corpus.benign.read_bytes() * 2)
    return path


def six_decimals(score):
    return "" if score is None else f"{score:.6f}"


def tsv(results):
    return "".join(
        f"{r.name}\t{six_decimals(r.score)}\t{r.verdict}\t{r.family or r.reason or ''}\n" for r in results
    )


def column(text, number):
    return [line.split("\t")[number] for line in text.splitlines()]


def assert_error(done, *words):
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert done.stderr.startswith("dga: ")
    assert all(word in done.stderr for word in words), done.stderr


def answer_to(process, name):
    """Send one line, leave the pipe open, and wait for the answer."""
    process.stdin.write(f"{name}\n".encode())
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(process.stdout.readline).result(120).decode()
        except TimeoutError:
            process.kill()
            raise


def test_piped_output_is_one_row_a_name_and_nothing_else(cli, detector):
    done = cli("score", input="# a comment\n\n" + LIST.replace("\n", "\r\n").rstrip())
    assert (done.returncode, done.stdout, done.stderr) == (0, tsv(map(detector.score, NAMES)), "")


def test_jsonl_holds_the_librarys_results(cli, detector):
    lines = cli("score", "--format", "jsonl", input=LIST).stdout.splitlines()
    assert list(map(json.loads, lines)) == [asdict(detector.score(name)) for name in NAMES]


def test_csv_has_one_header_over_all_files(cli, detector, tmp_path):
    packed = tmp_path / "names.gz"
    packed.write_bytes(gzip.compress(LIST.encode()))
    done = cli("score", "--format", "csv", packed, "-", input=LIST)
    expected = [
        {key: value or "" for key, value in asdict(result).items()} | {"score": six_decimals(result.score)}
        for result in detector.score_many(NAMES * 2)
    ]
    assert list(csv.DictReader(io.StringIO(done.stdout))) == expected


def test_a_long_input_keeps_its_order_and_scores(cli, detector, long_list):
    expected = tsv(detector.score_many(long_list.read_text().split()))
    assert cli("score", long_list).stdout.splitlines() == expected.splitlines()


def test_empty_input_is_not_an_error(cli):
    done = cli("score", "--fail-on-dga")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(("names", "status", "shown"), [(LIST, 1, [HEXER] * 2), (f"{WORDS}\na..b\n", 0, [])])
def test_only_dga_and_fail_on_dga(cli, names, status, shown):
    done = cli("score", "--only-dga", "--fail-on-dga", input=names)
    assert (done.returncode, column(done.stdout, 0)) == (status, shown)


def test_options_reach_the_detector(cli, tiny_model, tiny_corpus, tmp_path):
    allowed, names = tmp_path / "allow.txt", NAMES + tiny_corpus.fresh_benign
    allowed.write_text(f"# ours\n*.{HEXER}\n")
    options = "--model", tiny_model, "--fpr", 0.1, "--allow", allowed, "--no-established"
    done = cli("score", *options, input="\n".join(names), env={"DGA_MODEL": "missing.dga"})
    assert done.stdout == tsv(dga.Detector(tiny_model, 0.1, [HEXER], established=False).score_many(names))


def test_an_unmeasured_rate_is_a_warning_on_stderr(cli):
    done = cli("score", "--fpr", "1e-6", input=LIST)
    assert (done.returncode, column(done.stdout, 0), done.stderr.count("\n")) == (0, NAMES, 1)
    assert done.stderr.startswith("dga: warning:")


def test_tsv_and_the_table_escape_control_characters(cli):
    shown = ["ok.com", r"a\tb.com", r"\x1b[2Jc.com", r"\xff.com", r"d\\e.com", "=1+1", "@f.com", "-g.com"]
    shown += ['"h",i;j', r"k\u202el.com"]
    rows = cli("score", input=HOSTILE).stdout.decode()
    assert column(rows, 0) == shown
    assert column(rows, 2)[1:6] == ["invalid"] * 5
    table = cli("score", "--format", "table", input=HOSTILE).stdout.decode()
    assert [line.split()[0] for line in table.splitlines()] == ["NAME", *shown]


def test_csv_guards_against_formulas(cli):
    done = cli("score", "--format", "csv", input=HOSTILE + b"www.-a1.com\n")
    rows = list(csv.reader(io.StringIO(done.stdout.decode())))
    assert rows[-1][:2] == ["www.-a1.com", "'-a1.com"]
    assert [row[0] for row in rows[6:10]] == ["'=1+1", "'@f.com", "'-g.com", '"h",i;j']
    assert {len(row) for row in rows} == {6}
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t"))] == []


def test_jsonl_is_valid_whatever_the_bytes(cli):
    lines = cli("score", "--format", "jsonl", input=HOSTILE).stdout.splitlines()
    assert [json.loads(line)["name"] for line in lines] == HOSTILE.decode(errors="backslashreplace").split(
        "\n"
    )[:-1]


@posix
@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_a_table_and_a_summary(cli, no_colour):
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb", 0) as device:
        cli("score", input=LIST, stdout=device, stderr=device, env={"NO_COLOR": no_colour})
        device.write(b"END\n")
        header, *rows, summary = [line.decode() for line in iter(shown.readline, b"END\r\n")]
    assert {row.index(" 0.") + 1 for row in rows[:4]} == {header.index("SCORE")}
    assert ("\x1b[" in rows[0]) == (not no_colour)
    assert all(count in summary for count in ("7 ", "2 dga", "1 skipped", "1 invalid"))


def test_each_line_of_a_live_stream_is_answered_at_once(start_cli, detector):
    process = start_cli("score")
    for name in "a..b", *NAMES:
        assert answer_to(process, name) == tsv([detector.score(name)])
    assert (process.communicate(), process.returncode) == ((b"", b""), 0)


@posix
@pytest.mark.parametrize("lines", [1, 3], ids=["before threads start", "after"])
def test_ctrl_c_ends_quietly(start_cli, lines):
    process = start_cli("score", preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL))
    for name in NAMES[:lines]:
        answer_to(process, name)
    process.send_signal(signal.SIGINT)
    assert (process.wait(120), process.stderr.read()) == (130, b"")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_head_ends_it_quietly(start_cli, long_list, unbuffered):
    process = start_cli("score", long_list, env=os.environ | {"PYTHONUNBUFFERED": unbuffered})
    assert process.stdout.readline().count(b"\t") == 3
    process.stdout.close()
    assert (process.wait(120), process.stderr.read()) == (0, b"")


def test_head_ends_it_while_the_input_is_still_open(start_cli):
    process = start_cli("score")
    for name in NAMES[:3]:
        answer_to(process, name)
    process.stdout.close()
    process.stdin.write(LIST.encode())
    assert (process.wait(120), process.stderr.read()) == (0, b"")


@full_device
@pytest.mark.parametrize("command", [["score"], ["explain", HEXER], ["info"], ["--version"]], ids=" ".join)
def test_a_full_disk_is_an_error(cli, command):
    with Path("/dev/full").open("wb") as full:
        assert_error(cli(*command, input=LIST, stdout=full), "No space left")


@full_device
def test_an_error_keeps_its_status_when_stderr_is_full(cli):
    with Path("/dev/full").open("wb") as full:
        done = cli("score", "missing.txt", "-", input=LIST, stderr=full)
    assert (done.returncode, column(done.stdout, 0)) == (2, NAMES)


@posix
@pytest.mark.parametrize(("descriptor", "stream"), [(0, "standard input"), (1, "standard output")])
def test_a_closed_stream_is_an_error(cli, descriptor, stream):
    assert_error(cli("score", preexec_fn=partial(os.close, descriptor)), stream)


@posix
def test_messages_stay_out_of_the_results_when_stderr_is_closed(cli):
    done = cli("score", "missing.txt", "-", input=LIST, preexec_fn=partial(os.close, 2))
    assert (done.returncode, column(done.stdout, 0)) == (2, NAMES)


@pytest.mark.skipif(os.name != "nt", reason="other shells expand wildcards themselves")
def test_wildcards_are_expanded_on_windows(cli, tmp_path):
    for number in 1, 2:
        (tmp_path / f"[dns]{number}.txt").write_text(LIST, encoding="utf-8")
    assert column(cli("score", tmp_path / "[dns]*.txt").stdout, 0) == 2 * NAMES


def test_a_bad_file_is_reported_and_the_rest_are_scored(cli):
    done = cli("score", "--fail-on-dga", "missing\x1b.txt", "-", input=LIST)
    assert_error(done, r"missing\x1b.txt")
    assert column(done.stdout, 0) == NAMES


def test_a_truncated_archive_is_an_error(cli, long_list, tmp_path):
    truncated = tmp_path / "truncated.gz"
    truncated.write_bytes(gzip.compress(long_list.read_bytes(), 1)[:-1000])
    assert_error(cli("score", truncated), "truncated.gz")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["."], "."),
        (["--model", "missing.dga"], "missing.dga"),
        (["--model", __file__], "not a dga model"),
        (["--allow", "missing.txt"], "missing.txt"),
        (["--fpr", "5"], "between 0 and 1"),
        (["--input-format", "nonsense"], "unknown input format"),
        (["--enrich", "--format", "csv"], "leave out --format"),
    ],
)
def test_a_mistake_gets_one_line_and_no_results(cli, arguments, cause):
    done = cli("score", *arguments, input=LIST)
    assert_error(done, cause)
    assert done.stdout == ""


def test_a_bad_line_in_an_allow_list_names_the_file(cli, tmp_path):
    (tmp_path / "ours.txt").write_text("example.com\na..b\n")
    assert_error(cli("score", "--allow", tmp_path / "ours.txt"), "ours.txt", "a..b")


def test_an_unknown_option_is_status_2(cli):
    done = cli("score", "--nonsense")
    assert (done.returncode, done.stdout, "--nonsense" in done.stderr) == (2, "", True)


def test_enrich_adds_the_verdict_to_json_records(cli, detector):
    records = [{"id": number, "dns": {"question": {"name": name}}} for number, name in enumerate(NAMES)]
    done = cli("score", "--enrich", input="\n".join(map(json.dumps, records)))
    results = [asdict(result) for result in detector.score_many(NAMES)]
    for fields in results:
        del fields["name"]
    expected = [record | {"dga": fields} for record, fields in zip(records, results, strict=True)]
    assert list(map(json.loads, done.stdout.splitlines())) == expected


def test_elastic_fields_join_a_table(cli, detector):
    done = cli("score", "--elastic", "--only-dga", input=f'note,domain\nx,{WORDS}\n"a,b",{HEXER}\n')
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["note"], row["dga_family"], row["ml_is_dga.malicious_prediction"]) == ("a,b", "hexer", "1")
    assert float(row["ml_is_dga.malicious_probability"]) == detector.score(HEXER).score


def test_explain_as_json(cli, detector):
    done = cli("explain", "--format", "json", f"www.{WORDS}", HEXER, "a..b")
    words, hexer, invalid = map(json.loads, done.stdout.splitlines())
    assert [(word["text"], word["languages"][0]) for word in words["words"]] == [
        ("garden", "en"),
        ("window", "en"),
    ]
    assert words["word_entropy"] == pytest.approx(sum(word["entropy"] for word in words["words"]))
    assert (hexer["score"], hexer["families"][0]["family"]) == (detector.score(HEXER).score, "hexer")
    assert sum(effect["effect"] for effect in hexer["effects"]) > 0
    assert (invalid["verdict"], invalid["reason"], invalid["words"]) == ("invalid", "empty label", [])


def test_explain_as_text_on_a_stream_that_is_not_utf_8(cli):
    done = cli("explain", WORDS, HEXER, "bücher.de", "a\x1b.com", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    for part in "garden ", "window ", f"{HEXER}: dga (hexer)", "xn--bcher-kva", r"a\x1b.com: invalid":
        assert part in done.stdout


def test_info_tells_where_the_model_came_from(cli, detector):
    facts = json.loads(cli("info", "--format", "json").stdout)
    assert facts["families"] == ["babble", "hexer", "jumble"]
    assert facts["thresholds"]["0.001"] == detector.model.threshold(0.001) / 1e6
    assert "0.0001" not in facts["thresholds"]
    text = cli("info").stdout
    assert all(source["file"] in text and source["sha256"] in text for source in facts["inputs"])


def test_version_and_help(cli):
    assert cli("--version").stdout == f"dga {dga.__version__}\n"
    listing = cli("--help").stdout
    assert [command for command in (*COMMANDS, "feeds") if f" {command} " not in listing] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_shows_an_example(cli, command):
    assert "Example: " in cli(command, "--help").stdout


def test_a_name_in_place_of_a_file_gets_a_hint(cli):
    name, file = (cli("score", argument) for argument in ("example.com", "absent.log"))
    assert (name.returncode, file.returncode) == (2, 2)
    assert "dga explain" in name.stderr and "dga explain" not in file.stderr


def test_the_word_shipped_names_the_shipped_model(cli):
    done = cli("score", "--model", "shipped", input="wikipedia.org", env={"DGA_MODEL": "absent.dga"})
    assert (done.returncode, done.stderr) == (0, "")


def test_records_without_a_name_are_reported_in_a_pipe_too(cli):
    done = cli("score", input='{"domain":"xjkqwzrtplmvbn.com"}\n{"size":1}\n')
    assert "passed over records with no name: 1" in done.stderr


def test_a_blocklist_cannot_serve_as_an_allowlist(cli, tmp_path):
    (rules := tmp_path / "rules.txt").write_text("||xjkqwzrtplmvbn.com^\n")
    done = cli("score", "--allow", rules, input="xjkqwzrtplmvbn.com\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert "is a blocklist" in done.stderr


def test_its_own_output_can_serve_as_an_allowlist(cli, tmp_path):
    (rows := tmp_path / "cleared.tsv").write_text(cli("score", input="xjkqwzrtplmvbn.com\n").stdout)
    (notes := tmp_path / "notes.txt").write_text("qvhwzkxudjtpfo.net  # ticket 42\n")
    done = cli("score", "--allow", rows, "--allow", notes, input="xjkqwzrtplmvbn.com\nqvhwzkxudjtpfo.net\n")
    assert done.stdout.count("allowed") == 2


def test_a_rate_may_be_a_percentage():
    assert parse_rate("0.1%") == parse_rate("0.001") == 0.001


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["update", "--dga", "names.txt", "-o", "names.txt"], "is an input too"),
        (["train", "--dga", "names.txt", "-o", "./names.txt"], "is an input too"),
        (["evaluate", "--dga", "names.txt", "--benign", "-", "--report", "names.txt"], "is an input too"),
        (["update", "--dga", "", "-o", "new.dga"], "empty"),
        (["update", "--benign", "names.txt", "--family", "x", "-o", "new.dga"], "need --dga"),
        (["update", "--benign", "-", "-o", "new.dga"], "no usable names"),
        (["score", ""], "empty"),
        (["score", "--allow", "-"], "needs a file"),
        (["score", "--fpr", "1e-320"], "between 0 and 1"),
        (["explain", "names.txt"], "is a file"),
    ],
)
def test_mistakes_are_refused_and_harm_no_file(cli, tmp_path, arguments, cause):
    (tmp_path / "names.txt").write_text("a.com\n")
    done = cli(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"names.txt": "a.com\n"}
