"""`dga train`: a new model from feeds and benign lists."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dga import DEFAULT_FPR, InputError
from dga.cli import options, sources

EXAMPLE = "dga train --dga feed.csv --benign tranco.zip -o site.dga"
TUNING = "Tuning"
CLUSTER = "On a cluster"
TRIALS = 8
MOST_SPARK_JOBS = 8  # at once; the driver measures each one's trees


def train(
    dga_files: sources.DgaFiles,
    output: sources.Output,
    benign_files: sources.BenignFiles = [],
    calibrate: Annotated[
        list[Path],
        typer.Option(
            metavar="FILE", help="Benign names to set thresholds on, and never learn from. Repeatable."
        ),
    ] = [],
    established: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="Long-popular names, in place of the shipped model's. Repeatable."),
    ] = [],
    words: Annotated[
        list[Path], typer.Option(metavar="FILE", help="Your own words, for the dictionary. Repeatable.")
    ] = [],
    learner: Annotated[
        Literal["forest", "boosted", "memorizing", "stack"], typer.Option(help="How the trees are grown.")
    ] = "forest",
    seed: Annotated[
        int, typer.Option(min=0, max=2**31, help="The same inputs and seed give the same model.")
    ] = 0,
    tune: Annotated[
        bool, typer.Option("--tune", help="Try several settings, and keep the best.", rich_help_panel=TUNING)
    ] = False,
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="How many to try.", show_default=str(TRIALS), rich_help_panel=TUNING
        ),
    ] = None,
    merge: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Merge the best N into one model.", rich_help_panel=TUNING),
    ] = None,
    fpr: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            help="The false-positive rate to rank them at.",
            show_default=str(DEFAULT_FPR),
            rich_help_panel=TUNING,
        ),
    ] = None,
    spark: Annotated[
        str | None,
        typer.Option(
            metavar="MASTER", help="Train on Spark: yarn, spark://HOST:7077, ...", rich_help_panel=CLUSTER
        ),
    ] = None,
    shards: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=10_000,
            help="Parts to split the names into.",
            show_default="one per million names, at least 4",
            rich_help_panel=CLUSTER,
        ),
    ] = None,
    family: sources.Family = None,
    only_family: sources.OnlyFamily = [],
    exclude_family: sources.ExcludeFamily = [],
    all_dga: sources.AllDga = False,
    input_format: options.InputFormat = None,
    field: options.Field = None,
) -> None:
    """Learn a new model from DGA feeds and benign names.

    A FILE of names may be a folder of part files, or a quoted pattern.
    With no --benign, the Tranco and CrUX lists of the feeds extra serve.
    """
    sources.check_writable(output)
    if not tune and (trials, merge, fpr) != (None, None, None):
        raise InputError("--trials, --merge and --fpr need --tune")
    if shards and spark is None:
        raise InputError("--shards needs --spark")
    trials, merge, fpr = trials or TRIALS, merge or 1, DEFAULT_FPR if fpr is None else fpr
    if merge > trials:
        raise InputError(f"cannot merge the best {merge} of {trials} settings: raise --trials")
    if not 0 < fpr < 1:
        raise InputError(f"--fpr must lie between 0 and 1, such as 0.001, not {fpr}")

    with options.progress_bar() as progress, ExitStack() as cluster:
        from dga.training import pipeline, tuning
        from dga.training.examples import Role
        from dga.training.intake import Selection
        from dga.training.lexicon import build_lexicon
        from dga.training.settings import Settings
        from dga.training.top_lists import read_top_lists
        from dga.writers.provenance import describe

        progress("Reading", 0.02)
        settings = Settings(learner, seed)
        candidates = tuning.candidates(settings, trials) if tune else []
        lexicon = build_lexicon(words, established)
        selection = Selection(family, tuple(only_family), tuple(exclude_family), all_dga, input_format, field)
        files = {Role.DGA: dga_files, Role.BENIGN: benign_files, Role.CALIBRATION: calibrate}
        inputs = [(path, role) for role in files for path in files[role]]
        given = [] if benign_files else [read_top_lists(lexicon.parser)]
        if spark is None:
            dataset = pipeline.load(inputs, lexicon, selection, given)
        else:
            from dga.spark import loading, session

            context = cluster.enter_context(session.spark_session(spark)).sparkContext
            dataset = loading.load(context, inputs, lexicon, selection, given, shards)
        prepared = pipeline.prepare(dataset, lexicon, seed, progress)
        if tune:
            at_once = dataset.jobs if spark is None else min(trials, MOST_SPARK_JOBS)
            model = tuning.tune(prepared, candidates, fpr, merge, at_once, progress)
        else:
            model = pipeline.fit(prepared, settings, progress)
        model.save(output)
    if tune:
        print(*ranking_lines(model.manifest["tuning"]), sep="\n")
    print(describe(model))


def ranking_lines(tuning: Mapping[str, Any]) -> Iterator[str]:
    from dga.model import too_few_for

    yield "Validation detection at FPR {fpr:g}, by {benign_names:,} benign names:".format_map(tuning)
    for place, trial in enumerate(tuning["ranking"], 1):
        settings = ", ".join(f"{name} {value}" for name, value in trial["settings"].items())
        kept = "kept" if place <= tuning["merged"] else ""
        yield f"{place:4}{trial['detection']:9.2%}  {kept:6}{settings or 'the defaults'}"
    if caveat := too_few_for(tuning["fpr"], tuning["benign_names"]):
        yield f"  The ranking is rough: {caveat}"
    if tuning["shares_calibration"]:
        yield "  The same benign names set the thresholds, as there are too few to divide."
