"""From examples to a model: `load` reads them, `prepare` computes features, and `fit` grows trees."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import dga
from dga._util.files import StrPath
from dga._util.hashset import fingerprints, keys_of
from dga._util.parallel import usable_threads
from dga._util.strings import StringArray
from dga.datasets import (
    VALIDATION,
    Examples,
    Group,
    LoadOptions,
    RawDataset,
    Role,
    combined,
    read_sources,
)
from dga.model import Model, build_scorer
from dga.model.features import FEATURES, Featurizer
from dga.model.rules import RULE_FIELDS
from dga.model.schema import FeatureArrays, InputProvenance, Manifest, ModelArrays, ScoringArrays
from dga.training import synthetic
from dga.training.calibration import calibration_arrays, family_scores
from dga.training.config import Learner, TrainingConfig
from dga.training.counts import GroupCounts
from dga.training.diagnosis import ADVICE, diagnose
from dga.training.features.lexicon import Lexicon
from dga.training.features.matrix import Matrix, out_of_fold
from dga.training.features.tables import learn_tables, profile_families
from dga.training.shards import LocalShards, Shards
from dga.training.spliced import pack_spliced_names
from dga.training.trees import learners
from dga.training.trees.export import Member, merge, pack
from dga.training.trees.prefilter import Prefilter, fit_prefilter
from dga.training.weights import SampleWeights, file_weights

Progress = Callable[[str, float], None]  # takes a stage's title, and the share of the work done


def silent(stage: str, done: float) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Dataset:
    """Cleaned examples, sharded by label."""

    shards: Shards[Examples]
    groups: Sequence[Group]
    inputs: Sequence[InputProvenance]
    dropped: Counter[str]
    jobs: int  # threads for the work on one shard


@dataclass(frozen=True)
class Prepared:
    """The features, and all else that does not depend on the learner."""

    config: TrainingConfig
    dataset: Dataset
    lexicon: Lexicon
    counts: GroupCounts  # with the synthetic groups
    tables: FeatureArrays
    rows: Shards[Matrix]  # all training rows, those that the prefilter stops included
    prefilter: Prefilter
    typical_features: NDArray[np.float32]
    training_sample: Examples  # of the names learned from
    held_out: Examples
    held_out_rows: Matrix
    calibration: StringArray  # the benign names to set thresholds on
    jobs: int

    def with_trees(self, learner: Learner | None = None, **settings: Any) -> Self:
        """Return the same features, to grow other trees on. See `TrainingConfig.with_trees`."""
        return replace(self, config=self.config.with_trees(learner, **settings))

    def only(self, role: Role, examples: Examples) -> Examples:
        return examples.take(examples.where(self.counts.groups, role))


def load(
    sources: Sequence[tuple[StrPath, Role]],
    lexicon: Lexicon,
    load_options: LoadOptions,
    given: Sequence[RawDataset] = (),
) -> Dataset:
    """Read the sources into one shard in this process, with any names that are `given` already read."""
    raw = combined([read_sources(sources, lexicon.parser, load_options), *given])
    examples, dropped = raw.cleaned(keys_of(lexicon.established))
    return Dataset(LocalShards([examples]), raw.groups, raw.inputs, dropped, usable_threads())


def prepare(
    dataset: Dataset, lexicon: Lexicon, config: TrainingConfig = TrainingConfig(), progress: Progress = silent
) -> Prepared:
    """Add synthetic names, learn the feature tables, compute every name's features, and fit the prefilter."""
    groups, jobs, size = dataset.groups, dataset.jobs, config.sample_size
    real = GroupCounts.of(dataset.shards, groups)
    real.check(config.min_names, dataset.dropped)
    trained = gather(dataset.shards, groups, [Role.DGA, Role.BENIGN], size)
    benign, generated = (trained.take(trained.where(groups, role)) for role in (Role.BENIGN, Role.DGA))
    suffixes = synthetic.suffix_weights(benign.domains, generated.domains, config.synthetic)
    calibration_role = Role.CALIBRATION if real.total(Role.CALIBRATION) else Role.BENIGN
    calibration = gather(dataset.shards, groups, [calibration_role], size, held_out=True)

    progress("Generating synthetic names", 0.08)
    shards, groups = synthetic.add_synthetic(dataset.shards, real, lexicon.parser, suffixes, config)
    counts = GroupCounts.of(shards, groups)
    files = file_weights(benign, calibration.domains, len(groups), config.weights)
    weights = SampleWeights.of(counts, files, config.weights)

    progress("Learning n-grams and profiles", 0.12)
    *fold_tables, tables = learn_tables(shards, lexicon.arrays, counts, weights, config, jobs)
    progress("Computing features", 0.35)
    shared: dict[str, Any] = {"counts": counts, "weights": weights, "config": config}
    rows = shards.map(partial(out_of_fold, tables=fold_tables, suffixes=suffixes, jobs=jobs, **shared))
    held_out = gather(shards, groups, [Role.DGA, Role.SYNTHETIC, Role.BENIGN], size, held_out=True)
    held_out_features = Featurizer(tables).features(held_out.domains)

    progress("Growing the prefilter", 0.42)
    per_shard = config.prefilter.rows // len(rows)
    sample = Matrix.join(rows.collect(lambda _, matrix: matrix.sample(per_shard)))
    return Prepared(
        config=config,
        dataset=dataset,
        lexicon=lexicon,
        counts=counts,
        tables=tables,
        rows=rows,
        prefilter=fit_prefilter(sample, config.prefilter),
        typical_features=np.median(sample.features[~sample.is_dga], axis=0),
        training_sample=trained,
        held_out=held_out,
        held_out_rows=Matrix.of(held_out, held_out_features, counts, weights, config.weights),
        calibration=not_established(calibration, lexicon, config.min_names).domains,
        jobs=jobs,
    )


def gather(
    shards: Shards[Examples],
    groups: Sequence[Group],
    roles: Sequence[Role],
    size: int,
    held_out: bool = False,
) -> Examples:
    """Return a sample of up to `size` names of each role. Shards are shuffled, so their first rows serve."""
    per_shard = max(size // len(shards), 1)

    def sample(_: int, examples: Examples) -> Examples:
        in_split = (examples.folds == VALIDATION) == held_out
        return Examples.join(
            [
                examples.take(np.flatnonzero(in_split & examples.where(groups, role))[:per_shard])
                for role in roles
            ]
        )

    return Examples.join(shards.collect(sample))


def not_established(benign: Examples, lexicon: Lexicon, min_names: int) -> Examples:
    """Leave out established names, which are never flagged, but keep enough to reach `min_names`."""
    is_established = np.isin(fingerprints(benign.domains), keys_of(lexicon.established))
    count = max(int((~is_established).sum()), min_names)
    return benign.take(np.argsort(is_established, kind="stable")[:count])


def grow(prepared: Prepared) -> list[Member]:
    """Fit the learner's members on the shards, and merge them."""
    config, prefilter, jobs = prepared.config, prepared.prefilter, prepared.jobs
    # Only so many shards grow trees, so that a model's size does not rise with the data's.
    max_shards = config.forest.trees if config.learner == "forest" else config.max_boosting_shards
    shards = min(len(prepared.rows), max_shards)

    def grow_shard(shard: int, rows: Matrix) -> list[Member]:
        own = replace(config, seed=config.seed + shard)
        return learners.fit_members(prefilter.passed(rows), own, shards, jobs) if shard < shards else []

    return [merge(members) for members in zip(*prepared.rows.collect(grow_shard)[:shards], strict=True)]


def scoring_arrays(prepared: Prepared, members: Sequence[Member]) -> ScoringArrays:
    """Return the arrays that score with these members, under a combiner fitted on held-out names."""
    prefilter, profiles = prepared.prefilter, prepared.config.profiles
    trees, rows = pack(prefilter.tree, members), prefilter.passed(prepared.held_out_rows)
    return {
        **prepared.tables,
        **learners.with_combiner(trees, rows, prepared.config.combiner),
        "prefilter_threshold": np.array([prefilter.threshold], np.float32),
        "rules": np.zeros((0, len(RULE_FIELDS)), np.float32),
        "hint_leads": np.array([profiles.family_lead, profiles.synthetic_lead], np.float32),
    }


def assemble(prepared: Prepared, members: Sequence[Member]) -> Model:
    """Return the model with these members, calibrated and measured on held-out names."""
    config, dataset, counts = prepared.config, prepared.dataset, prepared.counts
    trained, held_out = (
        prepared.only(Role.DGA, names) for names in (prepared.training_sample, prepared.held_out)
    )
    scoring = scoring_arrays(prepared, members)
    scorer = build_scorer(scoring)
    spliced = prepared.calibration.take(slice(config.max_spliced_names * config.privacy.public))
    arrays: ModelArrays = {
        **scoring,
        **calibration_arrays(scorer, prepared.calibration, config.privacy),
        "established": prepared.lexicon.established,
        "spliced_names": pack_spliced_names(scorer, spliced, dataset.shards),
        "family_scores": family_scores(scorer, held_out, config.diagnosis.min_family_names),
        "typical_features": prepared.typical_features,
    }
    diagnosis, detection = diagnose(scorer, arrays["benign_scores"], trained, held_out, config.diagnosis)
    manifest = Manifest(
        features=list(FEATURES),
        families=profile_families(counts, config.profiles),
        made_by=f"dga {dga.__version__}",
        settings={"learner": config.learner, "seed": config.seed},
        config=asdict(config),
        inputs=[*dataset.inputs, *prepared.lexicon.inputs],
        dropped=dict(dataset.dropped),
        names={role.value: counts.total(role) for role in Role if counts.total(role)},
        shards=len(dataset.shards),
        detection=detection,
        diagnosis=diagnosis,
        advice=ADVICE[diagnosis],
    )
    return Model(arrays, manifest)


def fit(prepared: Prepared, progress: Progress = silent) -> Model:
    progress("Growing trees", 0.5)
    members = grow(prepared)
    progress("Setting thresholds", 0.95)
    return assemble(prepared, members)
