"""`dga evaluate`: its statistics, what it keeps and drops, and its page."""

import base64
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from hunt_logs import CLIENT, HEADER, ORDINARY, OTHER, generated, rows, visits
from matplotlib.colors import to_rgb
from scipy.stats import binomtest, norm

from dga import Detector
from dga.datasets import LoadOptions
from dga.datasets.evaluation_set import read_evaluation_set
from dga.errors import DgaWarning
from dga.evaluation.intervals import mean_rate
from dga.evaluation.metrics import Evaluation, ModelEvaluation, operating_point
from dga.reports.evaluation_page import page as report_page
from dga.reports.evaluation_plots import entropy_figure

HOSTILE = ["<script>alert(1)</script>", r"$\frac{$", "_\x1b[31m恶意", '"><img src=x>']


@pytest.fixture(scope="module")
def inputs(tiny_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fresh")
    rows = [f"{name},{family}" for family, names in tiny_corpus.fresh_dga.items() for name in names]
    rows += [f"{name},wordy" for name in tiny_corpus.fresh_benign[:50]]
    (folder / "dga.csv").write_text("\n".join(["domain,family", *rows]))
    (folder / "benign.txt").write_text("\n".join(tiny_corpus.fresh_benign[50:]))
    return "--dga", folder / "dga.csv", "--benign", folder / "benign.txt"


@pytest.fixture
def evaluate(cli, tiny_model):
    def run(*arguments):
        done = cli("evaluate", "--model", tiny_model, "--format", "json", *arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def evaluation_of(model, dga_file, benign_file):
    detector = Detector(model)
    parser = detector.model.scorer.featurizer.parser
    names = read_evaluation_set([dga_file], [benign_file], parser, LoadOptions())
    return Evaluation(names, [ModelEvaluation.of("tiny", detector, names)])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(("hits", "size"), [(0, 10), (3, 7), (500, 500), (12, 100_000)])
def test_one_rate_has_wilsons_interval(hits, size):
    estimate, expected = mean_rate(hits, size), binomtest(hits, size).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), rel=1e-3, abs=1e-9)


def test_intervals_cover_the_truth_when_the_threshold_is_the_main_uncertainty():
    rng, centres, sizes = np.random.default_rng(0), np.array([2.0, 3.0]), [3000, 1000]
    names = SimpleNamespace(family_numbers=np.repeat([0, 1], sizes), families=["a", "b"])
    truth = norm.sf(norm.isf(0.01), centres)
    covered = []
    for _ in range(300):
        dga, benign = rng.normal(centres[names.family_numbers]), rng.normal(size=2000)
        point = operating_point(names, dga, benign, 0.01, None)
        pairs = (point.mean, truth.mean()), (point.pooled, np.average(truth, weights=sizes))
        covered.append([estimate.low <= rate <= estimate.high for estimate, rate in pairs])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_figures_match_a_plain_count(evaluate, inputs, tiny_corpus, tiny_model):
    answer = evaluate(*inputs)
    detector = Detector(tiny_model)
    benign = detector.score_many(tiny_corpus.fresh_benign[50:])
    families = {**tiny_corpus.fresh_dga, "wordy": tiny_corpus.fresh_benign[:50]}
    scored = {family: detector.score_many(names) for family, names in families.items()}
    threshold = sorted(benign.scores, reverse=True)[len(benign) // 100]
    (model,) = answer["models"]
    for point, found in (
        (model["at_fpr"]["0.01"], {family: results.scores > threshold for family, results in scored.items()}),
        (model["own_threshold"], {family: results.is_dga for family, results in scored.items()}),
    ):
        rates = {family: hits.mean() for family, hits in found.items()}
        assert {family: each["rate"] for family, each in point["families"].items()} == pytest.approx(rates)
        assert point["mean"]["rate"] == pytest.approx(np.mean(list(rates.values())))
        assert point["pooled"]["rate"] == pytest.approx(np.concatenate(list(found.values())).mean())
    assert model["own_threshold"]["false_positives"] == benign.is_dga.sum()


def test_a_rate_that_the_benign_names_cannot_measure_has_no_figure(evaluate, cli, inputs, tiny_model):
    answer = evaluate(*inputs)
    assert answer["models"][0]["at_fpr"]["0.001"] is None
    assert "that takes 10,000" in answer["notes"][0]
    assert re.search(r"FPR 0\.1% +too few", cli("evaluate", *inputs, "--model", tiny_model).stdout)


def test_hard_cases_stay_and_only_repeats_and_unscorable_benign_names_go(evaluate, tiny_corpus, tmp_path):
    easy = tiny_corpus.fresh_dga["hexer"][0]
    (tmp_path / "dga").write_text(f"{easy}\nwww.{easy}\nwikipedia.org\nqxzvkwjhq.onion\ngardenhouse.com\n")
    (tmp_path / "benign").write_text("gardenhouse.com\nmail.gardenhouse.com\nprinter.local\nbluewater.com\n")
    answer = evaluate("--dga", tmp_path / "dga", "--benign", tmp_path / "benign", "--family", "Mixed")
    assert (answer["names"], answer["families"]) == ({"dga": 4, "benign": 2}, {"mixed": 4})
    assert answer["dropped"] == {"repeat": 2}
    assert answer["inputs"][-1]["dropped"] == {"not a registrable name": 1}
    assert answer["models"][0]["own_threshold"]["pooled"]["rate"] == 0.25
    for cause in "both DGA and benign", "skipped or invalid", "established sites":
        assert any(cause in note and note.endswith(": 1") for note in answer["notes"])


def test_it_warns_of_a_file_that_the_model_learned_from(evaluate, inputs, tiny_corpus):
    notes = evaluate("--dga", tiny_corpus.dga, *inputs[2:])["notes"]
    assert [note for note in notes if "made from" in note] == [
        "the model was made from dga.csv, so figures on that file flatter it"
    ]


def test_notes_name_arguments_in_the_library_and_options_on_the_command_line(
    evaluate, inputs, tiny_model, tmp_path
):
    generated, benign = tmp_path / "generated.csv", inputs[3]
    generated.write_text(inputs[1].read_text() + "\nwikipedia.org,wordy")
    printed = "\n".join(evaluate("--dga", benign, "--benign", generated)["notes"])
    assert "are --dga and --benign swapped?" in printed
    assert "--no-established scores them" in printed
    notes = "\n".join(map(str, evaluation_of(tiny_model, benign, generated).notes()))
    assert "are `dga_files` and `benign_files` swapped?" in notes
    assert "--" not in notes


def test_it_reads_feeds_and_logs_and_records_their_formats(evaluate):
    answer = evaluate("--dga", "tests/samples/bambenek.txt", "--benign", "tests/samples/zeek.log")
    assert [source["format"] for source in answer["inputs"]] == ["bambenek", "zeek"]
    assert "unknown" not in answer["families"]


def test_mistakes_get_one_line(cli, inputs, tiny_model, tmp_path):
    page = tmp_path / "report.html"
    for arguments, cause in (
        (["--only-family", "absent"], "no DGA names"),
        (["--model", tiny_model] * 2, "twice"),
        (["--plot-family", "hexer"], "needs --report"),
        (["--report", page, "--plot-family", "absent"], "cannot plot"),
        (["--report", tmp_path / "absent" / "report.html"], "cannot write"),
    ):
        done = cli("evaluate", *inputs, "--model", tiny_model, *arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert cause in done.stderr
    assert not page.exists()
    assert cli("evaluate", *inputs[:2]).returncode == 2


def test_the_page_compares_models_loads_nothing_and_escapes_names(cli, inputs, tiny_model, tmp_path):
    feed, report, twin = tmp_path / "feed.jsonl", tmp_path / "report.html", tmp_path / "_<b>$^$.dga"
    rows = [{"domain": f"garden{n}.com", "family": family} for n, family in enumerate(HOSTILE)]
    feed.write_text(
        "\n".join(map(json.dumps, [*rows, {"domain": "<svg onload=x>.com", "family": HOSTILE[0]}]))
    )
    twin.write_bytes(tiny_model.read_bytes())
    done = cli(
        "evaluate", "--dga", feed, *inputs[2:], "--model", tiny_model, "--model", twin, "--report", report
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout + report.read_text("utf-8")
    assert re.search(r"\+0\.00 +overlap", done.stdout)

    page = Page(report)
    assert not page.tags & {"script", "link", "svg", "iframe"}
    assert all(
        text in page.text
        for text in [HOSTILE[0], HOSTILE[3], "<svg onload=x>.com", twin.name, "side by side"]
    )
    assert [address.partition(",")[0] for address in page.addresses] == ["data:image/svg+xml;base64"] * 3
    pictures = [ElementTree.fromstring(base64.b64decode(each.partition(",")[2])) for each in page.addresses]
    roc, _, entropy = ("".join(picture.itertext()) for picture in pictures)
    assert twin.name in roc
    assert HOSTILE[0] in entropy and HOSTILE[1] in entropy


def test_the_caption_names_the_colours_of_the_dots(inputs, tiny_model):
    def colour_name(dots):
        drawn = dots.get_facecolor()[0, :3]
        names = "tab:blue", "tab:orange", "tab:green", "tab:red", "tab:purple", "tab:grey"
        return min(names, key=lambda name: np.linalg.norm(drawn - to_rgb(name))).removeprefix("tab:")

    evaluation = evaluation_of(tiny_model, *inputs[1::2])
    benign, family = map(colour_name, entropy_figure(evaluation, ["hexer"]).axes[0].collections)
    assert f"A family ({family}) that lies among the benign names ({benign})" in report_page(evaluation, [])


def test_tables_import_neither_scikit_learn_nor_matplotlib(inputs, tiny_model):
    script = "import sys, dga.cli; assert not dga.cli.run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", script, "evaluate", *inputs, "--model", tiny_model]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"sklearn", "matplotlib", "jinja2"} & set(modules)


def test_of_a_benign_log_only_the_infected_clients_are_left_out(tmp_path, parser):
    feed, log = tmp_path / "feed.txt", tmp_path / "dns.log"
    feed.write_text("\n".join(generated(20, seed=1)))
    advertising, dead = generated(20, seed=2), ORDINARY[:20]
    log.write_text(HEADER + "".join(rows(generated(20)) + visits(advertising, OTHER) + rows(dead, OTHER)))
    with pytest.warns(DgaWarning, match=f"left out the clients with findings: {CLIENT}"):
        names = read_evaluation_set([feed], [log], parser, LoadOptions())
    assert set(names.benign) == {*advertising, *dead}
