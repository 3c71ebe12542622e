"""`dga train`: a new model from feeds and benign lists."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dga import DEFAULT_FPR, InputError
from dga.cli import options, sources
from dga.training.config import Learner, PrivacyConfig, TrainingConfig

if TYPE_CHECKING:
    from dga.datasets import LoadOptions

EXAMPLE = "dga train --dga feed.csv --benign tranco.zip -o site.dga"
TUNING = "Tuning"
CLUSTER = "On a cluster"
TRIALS = 8
MAX_SPARK_JOBS = 8  # at once; the driver measures each one's trees


@options.with_options("load_options", sources.build_load_options)
def train(
    load_options: "LoadOptions",
    dga_files: sources.DgaFiles,
    output: sources.Output,
    benign_files: sources.BenignFiles = [],
    calibrate: sources.CalibrationFiles = [],
    established: Annotated[
        list[Path],
        options.path_option(help="Long-popular names, in place of the shipped model's. Repeatable."),
    ] = [],
    threats: Annotated[
        list[Path],
        options.path_option(help="A threat feed, whose names are never benign or established. Repeatable."),
    ] = [],
    words: Annotated[
        list[Path], options.path_option(help="Your own words, for the dictionary. Repeatable.")
    ] = [],
    public: Annotated[
        bool,
        typer.Option("--public", help="The benign names are no secret: learn even what could reveal one."),
    ] = False,
    learner: Annotated[Learner, typer.Option(help="How the trees are grown.")] = "forest",
    seed: sources.Seed = 0,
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
            parser=options.parse_rate,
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
) -> None:
    """Learn a new model from DGA feeds and benign names.

    A FILE of names may be a folder of part files, or a quoted pattern.
    With no --benign, it uses the Tranco and CrUX lists from the feeds extra.
    """
    sources.check_writable(output, [*dga_files, *benign_files, *calibrate, *established, *threats, *words])
    if not tune and (trials, merge, fpr) != (None, None, None):
        raise InputError("--trials, --merge and --fpr need --tune")
    if shards and spark is None:
        raise InputError("--shards needs --spark")
    trials, merge, fpr = trials or TRIALS, merge or 1, DEFAULT_FPR if fpr is None else fpr
    if merge > trials:
        raise InputError(f"cannot merge the best {merge} of {trials} settings: raise --trials")

    with options.progress_bar() as progress, ExitStack() as cluster:
        from dga.datasets.threats import read_threats
        from dga.datasets.top_lists import read_top_lists
        from dga.detector import Detector, quiet_detector
        from dga.model.thresholds import check_rate
        from dga.reports.model_info import describe
        from dga.training import pipeline, tuning
        from dga.training.features.lexicon import build_lexicon
        from dga.training.swap_check import check_not_swapped

        check_rate(fpr)
        load_options = replace(load_options, contamination_detector=partial(Detector, "shipped"))
        progress("Reading", 0.02)
        config = TrainingConfig(learner, seed, privacy=PrivacyConfig(public=public))
        candidates = tuning.candidates(config, trials) if tune else []
        inputs = sources.with_roles(dga_files, benign_files, calibrate)
        feeds = list(map(read_threats, threats))
        lexicon = build_lexicon(words, established, config, feeds)
        given = feeds if benign_files else [read_top_lists(lexicon.parser), *feeds]
        if spark is None:
            dataset = pipeline.load(inputs, lexicon, load_options, given)
        else:
            from dga.spark import loading, session

            context = cluster.enter_context(session.spark_session(spark)).sparkContext
            dataset = loading.load(context, inputs, lexicon, load_options, given, shards, config)
        dataset.dropped.update(+Counter({"established name in a threat feed": len(lexicon.listed_threats)}))
        check_not_swapped(dataset)
        prepared = pipeline.prepare(dataset, lexicon, config, progress)
        if tune:
            at_once = dataset.jobs if spark is None else min(trials, MAX_SPARK_JOBS)
            model = tuning.tune(prepared, candidates, fpr, merge, at_once, progress)
        else:
            model = pipeline.fit(prepared, progress)
        with sources.locked(output):
            sources.save_model(model, output)
    print(describe(model))
    if flagged := [
        each.name for each in quiet_detector(model).score_many(lexicon.listed_threats) if each.is_dga
    ]:
        print("Flagged, now that a threat feed keeps them from being established:", *flagged, sep="\n  ")
