"""From examples to a model, in two halves: `prepare` computes the features, and `fit` grows trees on them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dga
from dga._util.files import StrPath
from dga._util.hashset import fingerprints, keys_of
from dga._util.parallel import usable_threads
from dga._util.strings import StringArray
from dga.datasets import (
    FOLDS,
    VALIDATION,
    Examples,
    Group,
    InputProvenance,
    LoadOptions,
    RawDataset,
    Role,
    combined,
    read_sources,
)
from dga.dictionary import common_words
from dga.model import Model, bare_scorer
from dga.model.features import FEATURES, Featurizer
from dga.model.file import Arrays
from dga.model.scorer import LESSON_WIDTH
from dga.training import synthetic
from dga.training.calibration import calibration_arrays, family_scores
from dga.training.config import Settings
from dga.training.diagnosis import diagnose
from dga.training.features.lexicon import Lexicon
from dga.training.features.matrix import Matrix, out_of_fold
from dga.training.features.tables import learn_tables
from dga.training.shards import LocalShards, Shards
from dga.training.spliced import make_decoys
from dga.training.trees import learners
from dga.training.trees.export import Member, Tree, merge, pack
from dga.training.weights import MIN_NAMES, GroupCounts, count_groups, emphasis_for

Progress = Callable[[str, float], None]

SAMPLE_SIZE = 500_000  # of each kind of name that leaves the shards
MAX_BOOSTERS = 4  # shards that boost; each adds a whole set of trees
SYNTHETIC_PER_DGA = 0.5
SYNTHETIC_LIMITS = (10_000, 2_000_000)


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
    """Everything that does not depend on the learner."""

    census: GroupCounts
    arrays: Arrays
    examples: Shards[Examples]
    rows: Shards[Matrix]  # all training rows, those that the gate settles included
    gate: Tree
    gate_cut: float
    trained: Examples  # a sample of the names learned from
    held_out: Examples
    calibration: StringArray
    provenance: dict[str, Any]
    jobs: int

    @cached_property
    def held_out_rows(self) -> Matrix:
        return Matrix.of(self.held_out, Featurizer(self.arrays).features(self.held_out.domains), self.census)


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


def prepare(dataset: Dataset, lexicon: Lexicon, seed: int = 0, progress: Progress = silent) -> Prepared:
    groups, jobs = dataset.groups, dataset.jobs
    real = GroupCounts(groups, dataset.shards.sum(partial(count_groups, groups=groups)))
    real.check(dataset.dropped)
    trained = gather(dataset.shards, groups, False, Role.DGA, Role.BENIGN)
    benign, listed = (trained.take(trained.where(groups, role)) for role in (Role.BENIGN, Role.DGA))
    suffixes = synthetic.suffix_weights(benign.domains, listed.domains)
    calibrates = Role.CALIBRATION if real.total(Role.CALIBRATION) else Role.BENIGN
    calibration = gather(dataset.shards, groups, True, calibrates)

    progress("Inventing synthetic families", 0.08)
    count = int(np.clip(SYNTHETIC_PER_DGA * real.total(Role.DGA), *SYNTHETIC_LIMITS)) // len(dataset.shards)
    inventor = partial(synthetic.Inventor, words=common_words(), suffixes=suffixes)
    parser, first_synthetic = lexicon.parser, len(groups)

    def with_synthetic(shard: int, examples: Examples) -> Examples:
        invent = inventor(f"{seed} {shard}").names
        kinds = enumerate(synthetic.KINDS.items(), first_synthetic)
        invented = [
            Examples.parse(parser, StringArray.of(invent(kind, int(share * count))), n)
            for n, (kind, share) in kinds
        ]
        mixed = Examples.join([examples, *invented])
        return mixed.take(np.argsort(fingerprints(mixed.domains), kind="stable")).compacted()

    shards = dataset.shards.map(with_synthetic)
    groups = [*groups, *(Group(kind, Role.SYNTHETIC) for kind in synthetic.KINDS)]
    counts = shards.sum(partial(count_groups, groups=groups))
    census = GroupCounts(groups, counts, emphasis_for(benign, calibration.domains, len(groups)))

    progress("Learning n-grams and profiles", 0.12)
    tables = learn_tables(shards, lexicon.arrays, census, jobs)
    progress("Computing features", 0.35)
    rows = shards.map(
        partial(out_of_fold, tables=tables[:FOLDS], census=census, suffixes=suffixes, jobs=jobs)
    )
    progress("Growing the gate", 0.42)
    share = learners.GATE_ROWS // len(rows)
    sample = Matrix.join(rows.collect(lambda _, matrix: matrix.sample(share)))
    gate, gate_cut = learners.fit_gate(sample)

    typical = np.median(sample.features[~sample.is_dga], axis=0)
    return Prepared(
        census=census,
        arrays={**tables[VALIDATION], "established": lexicon.established, "typical_features": typical},
        examples=dataset.shards,
        rows=rows,
        gate=gate,
        gate_cut=float(np.float32(gate_cut)),
        trained=trained,
        held_out=gather(shards, groups, True, Role.DGA, Role.SYNTHETIC, Role.BENIGN),
        calibration=never_seen(calibration, lexicon.established).domains,
        provenance={
            "inputs": [asdict(receipt) for receipt in [*dataset.inputs, *lexicon.inputs]],
            "dropped": dict(dataset.dropped),
            "shards": len(shards),
            "names": {role.value: census.total(role) for role in Role if census.total(role)},
        },
        jobs=jobs,
    )


def gather(
    shards: Shards[Examples], groups: Sequence[Group], held_out: bool, *roles: Role, size: int = SAMPLE_SIZE
) -> Examples:
    """Return a sample of each role. Shards are shuffled, so their first rows are one."""
    share = max(size // len(shards), 1)

    def sample(_: int, examples: Examples) -> Examples:
        side = (examples.folds == VALIDATION) == held_out
        return Examples.join(
            [examples.take(np.flatnonzero(side & examples.where(groups, role))[:share]) for role in roles]
        )

    return Examples.join(shards.collect(sample))


def never_seen(benign: Examples, established: NDArray[np.uint64]) -> Examples:
    """Leave out established names, which are never flagged, unless a short top list is all that there is."""
    is_known = np.isin(fingerprints(benign.domains), keys_of(established))
    return benign.take(np.argsort(is_known, kind="stable")[: max(int((~is_known).sum()), MIN_NAMES)])


def past_gate(rows: Matrix, gate: Tree, cut: float) -> Matrix:
    return rows.take(learners.gate_chances(gate, rows.features) >= cut)


def growers(settings: Settings, shards: int) -> int:
    """Return how many shards grow trees, so that a model's size does not rise with the data's."""
    if settings.learner == "forest":
        return min(shards, int(learners.estimator_for("forest", settings).n_estimators))
    return min(shards, MAX_BOOSTERS)


def grow(prepared: Prepared, settings: Settings) -> list[Member]:
    """Fit the learner's members on the shards, and merge them."""
    gate, cut, jobs = prepared.gate, prepared.gate_cut, prepared.jobs
    shards = growers(settings, len(prepared.rows))

    def grow_shard(shard: int, rows: Matrix) -> list[Member]:
        own = replace(settings, seed=settings.seed + shard)
        return learners.fit_members(past_gate(rows, gate, cut), own, shards, jobs) if shard < shards else []

    return [merge(members) for members in zip(*prepared.rows.collect(grow_shard)[:shards], strict=True)]


def scoring_arrays(prepared: Prepared, members: Sequence[Member]) -> Arrays:
    """Join the members with a combiner, which is fitted on held-out names."""
    rows = past_gate(prepared.held_out_rows, prepared.gate, prepared.gate_cut)
    return {
        **prepared.arrays,
        **learners.with_combiner(pack(prepared.gate, members), rows),
        "gate_cut": np.array([prepared.gate_cut], np.float32),
        "lessons": np.zeros((0, LESSON_WIDTH), np.float32),
    }


def assemble(prepared: Prepared, members: Sequence[Member], settings: Settings) -> Model:
    """Set the thresholds and measure the result, on held-out names."""
    census, held_out = prepared.census, prepared.held_out
    arrays = dict(scoring_arrays(prepared, members))
    scorer = bare_scorer(arrays)
    arrays |= calibration_arrays(scorer, prepared.calibration)
    arrays["decoys"] = make_decoys(scorer, prepared.calibration, prepared.examples)
    arrays["family_scores"] = family_scores(scorer, held_out.take(held_out.where(census.groups, Role.DGA)))
    manifest = {
        "made_by": f"dga {dga.__version__}",
        "features": list(FEATURES),
        "families": census.families,
        "settings": {name: value for name, value in asdict(settings).items() if value is not None},
        **prepared.provenance,
        **diagnose(scorer, arrays["benign_scores"], prepared.trained, held_out, census),
    }
    return Model(arrays, manifest)


def fit(prepared: Prepared, settings: Settings, progress: Progress = silent) -> Model:
    progress("Growing trees", 0.5)
    members = grow(prepared, settings)
    progress("Setting thresholds", 0.95)
    return assemble(prepared, members, settings)
