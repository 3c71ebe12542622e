"""The hyperparameters of training and updating. The model's manifest records them."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

Learner = Literal["forest", "boosted", "memorizing", "stack"]

# The members of each learner's ensemble. Each is also a field of `TrainingConfig`.
MEMBERS: dict[Learner, list[Learner]] = {
    "forest": ["forest"],
    "boosted": ["boosted"],
    "memorizing": ["memorizing"],
    "stack": ["forest", "boosted", "memorizing"],
}


@dataclass(frozen=True)
class SyntheticMix:
    """Each kind's share of the synthetic names. synthetic.py defines the kinds."""

    letters: float = 0.14
    short_letters: float = 0.1
    alphanumeric: float = 0.08
    hex: float = 0.08
    short_hex: float = 0.11
    base32: float = 0.02
    base64: float = 0.03
    consonants: float = 0.01
    skewed: float = 0.1
    pronounceable: float = 0.08
    alternating: float = 0.06
    affixed: float = 0.08
    words_affixed: float = 0.06
    repeated: float = 0.03
    word_list: float = 0.02


@dataclass(frozen=True)
class SyntheticConfig:
    """Names from made-up generators, which help the model with families that it has not seen."""

    mix: SyntheticMix = SyntheticMix()
    per_dga_name: float = 0.5
    min_names: int = 10_000
    max_names: int = 2_000_000
    names_per_generator: int = 25
    unknown_suffix_share: float = 0.04  # of generators, which get a suffix that no list has
    max_suffixes: int = 300  # taken from the feeds, and as many from the benign names
    suffix_count_power: float = 0.7  # below 1, so that rare suffixes are drawn more often than they occur


@dataclass(frozen=True)
class WeightConfig:
    """Sample weights."""

    dga: float = 0.12  # of all DGA names together, against all benign ones
    synthetic: float = 0.6  # of all synthetic names together, against all DGA ones
    small_family: int = 300  # families weigh the same, except that one of this size weighs half
    left_out_family: float = 1  # of a name whose features come from tables that lack its family
    # A DGA name made of words gets more weight, or the many real names like it would outweigh it.
    word_list_name: float = 2.5
    word_list_matched_share: float = 0.9  # such a name has more than this share of its letters in words,
    word_list_length: int = 8  # and is longer than this
    # This share of the benign weight goes to files with suffixes like the calibration names'.
    similar_files_share: float = 0.88
    max_file_weight: float = 10
    # For the n-gram model and the suffix table:
    tables_dga_name: float = 0.6  # of one DGA name, against one benign name
    tables_max_family_boost: float = 4  # of a small family's names


@dataclass(frozen=True)
class NgramConfig:
    """The benign language model, and the logistic model over character n-grams."""

    discount: float = 0.85  # Kneser-Ney's
    # The input values of a 4-gram, a 6-gram, a bigram by length, a trigram and a bigram. The short n-grams
    # occur often, so they take smaller steps.
    input_scales: tuple[float, ...] = (1, 1, 0.4, 0.5, 0.25)
    learning_rates: tuple[float, ...] = (0.1, 0.06, 0.03, 0.01)  # one epoch each
    l2_penalty: float = 1.0


@dataclass(frozen=True)
class ProfileConfig:
    """The families' profiles."""

    min_names: int = 15
    max_profiles: int = 192  # of the 256 that a model holds. The rest are left for updates
    vocabulary_size: int = 24_000  # words with a row of their own
    word_count_discount: float = 0.7  # when choosing those, since a word seen once may be chance
    min_family_size: int = 500  # smaller ones count as this, so that their words do not fill the vocabulary
    prior_strengths: tuple[float, ...] = tuple(4.0**power for power in range(-1, 9))  # to choose from
    # A family's next variant may use other suffixes and lengths, so they keep this much probability.
    other_suffixes: float = 0.02
    other_lengths: float = 0.003
    synthetic_penalty: float = 1.5  # in nats, off each synthetic kind's fit
    # The nats by which a family must fit better than any other, and than any synthetic kind, to be named. The
    # synthetic kinds stand for all the families that the model has never seen.
    family_lead: float = 2
    synthetic_lead: float = 6


@dataclass(frozen=True)
class PrefilterConfig:
    """The small tree that scores clearly benign names from the cheap features alone."""

    rows: int = 1_000_000
    leaves: int = 150
    leaf_size: int = 200
    benign_pass_share: float = 0.1  # at least this share of benign names goes on to the ensemble
    max_threshold: float = 0.03


@dataclass(frozen=True)
class ForestConfig:
    trees: int = 32
    leaves: int = 1400
    depth: int = 15
    leaf_size: int = 35
    features_per_split: int = 7


@dataclass(frozen=True)
class BoostingConfig:
    trees: int = 400
    leaves: int = 63
    depth: int | None = 10
    leaf_size: int = 40
    learning_rate: float = 0.1
    feature_share: float = 0.3  # at each split
    l2_penalty: float = 10
    early_stopping: bool = True
    tolerance: float = 3e-5
    weight_scale: float | None = None  # multiplies every sample weight


# Boosting with no regularisation, which goes on until it has no training error.
MEMORIZING = BoostingConfig(
    leaves=1500,
    depth=None,
    leaf_size=20,  # with no penalty, a leaf of a few rows takes a huge step, and detection collapses
    learning_rate=0.2,
    feature_share=1.0,
    l2_penalty=0,
    early_stopping=False,
    weight_scale=1e4,  # scikit-learn splits no node whose hessians sum to under 0.001
)


@dataclass(frozen=True)
class CombinerConfig:
    """The logistic regression over the members' outputs."""

    # Trees give many names the same output. These features break the ties.
    features: tuple[str, ...] = ("gram_score", "family_letters_suffix")
    feature_scale: float = 0.05  # brings them to the range of the members' log-odds
    # So that they always break ties towards DGA. The second also holds back names that are only plain words.
    min_feature_weights: tuple[float, ...] = (0.1, 1.55)


@dataclass(frozen=True)
class DiagnosisConfig:
    min_family_names: int = 10  # for a family to count in mean detection
    min_detection: float = 0.9  # on training names. Less is underfit
    max_gap: float = 0.05  # between training and held-out names. More is overfit


@dataclass(frozen=True)
class PrivacyConfig:
    """What keeps a model from revealing the benign names that it was made from."""

    min_bin_names: int = 10  # in each bin of the calibration names' histograms
    score_step: float = 0.02  # in log-odds, between the possible edges of those bins
    min_support: int = 5  # benign names must use an n-gram, word or suffix this often for it to be counted
    # The benign names are public. Then rare n-grams and words count too, and spliced names are kept.
    public: bool = False

    @property
    def min_token_support(self) -> int:
        return 1 if self.public else self.min_support


@dataclass(frozen=True)
class TrainingConfig:
    learner: Learner = "forest"
    seed: int = 0
    min_names: int = 100  # of each class
    sample_size: int = 500_000  # of each kind of name that is gathered from the shards
    own_word_zipf: float = 4.5  # the frequency given to the user's own words
    moved_suffix_share: float = 0.2  # of DGA names, put under another suffix so that trees rely on it less
    suffix_smoothing: float = 0.3  # limits how far a suffix alone can lower the odds of DGA
    max_tree_rows: int = 700_000  # for one estimator
    max_boosting_shards: int = 4  # each adds a whole set of trees
    max_spliced_names: int = 200_000
    synthetic: SyntheticConfig = SyntheticConfig()
    weights: WeightConfig = WeightConfig()
    ngrams: NgramConfig = NgramConfig()
    profiles: ProfileConfig = ProfileConfig()
    prefilter: PrefilterConfig = PrefilterConfig()
    forest: ForestConfig = ForestConfig()
    boosted: BoostingConfig = BoostingConfig()
    memorizing: BoostingConfig = MEMORIZING
    combiner: CombinerConfig = CombinerConfig()
    diagnosis: DiagnosisConfig = DiagnosisConfig()
    privacy: PrivacyConfig = PrivacyConfig()

    def with_trees(self, learner: Learner | None = None, **settings: Any) -> Self:
        """Return this with `learner`, and with settings such as `depth` on each member that has them."""
        learner, members = learner or self.learner, {}
        for kind in MEMBERS[learner]:
            names = {field.name for field in fields(getattr(self, kind))} & settings.keys()
            if (learner, kind) == ("stack", "memorizing"):  # limits that suit the others would regularise it
                names -= {"depth", "leaf_size", "learning_rate"}
            members[str(kind)] = replace(getattr(self, kind), **{name: settings[name] for name in names})
        return replace(self, learner=learner, **members)


@dataclass(frozen=True)
class SurrogateConfig:
    """The made-up benign names on which an update estimates a new rule's false positives."""

    # Draws from the benign language model: the power that its probabilities are raised to, whether they are
    # of letters alone, and how many. Low powers stand for the real names that look random.
    draws: tuple[tuple[float, bool, int], ...] = (
        (1.0, False, 80_000),
        (0.6, False, 25_000),
        (0.5, True, 40_000),
        (0.0, True, 40_000),
        (0.1, False, 15_000),
    )
    phrases: int = 60_000  # of common words
    score_bands: int = 18  # in which they are weighted, from the top half of benign scores to the top 0.01%


@dataclass(frozen=True)
class RuleConfig:
    """How a rule is learned."""

    folds: int = 7  # each name is scored by a profile made from the other folds
    max_new_words: int = 1500
    new_word_share: float = 2e-5  # among benign words. A commoner word would have a row already
    # The false positives that one rule may add, as fractions of the target rate. The budget with the best
    # detection, less `budget_cost` times the budget, is chosen.
    budgets: tuple[float, ...] = (0.005, 0.01, 0.02, 0.04, 0.08)
    budget_cost: float = 2
    hardest_negatives: int = 40_000  # the surrogates that fit the family best. Only they shape the boundary
    family_weight: float = 150  # in all. The surrogates that are flagged by default weigh as much
    # A rule applies only from some fit by letters, so that most names need no segmentation. That fit is low
    # enough for all but this share of the names that it finds, and for at least this share of benign names.
    max_lost_share: float = 0.005
    min_applied_share: float = 0.005
    # In the rule's log-odds, from its threshold at the default rate to those at a looser and a stricter one.
    min_loose_gap: float = 0.1
    min_strict_gap: float = 2.0
    # A benign rule clears a name that fits it this many nats better than any family. Under one DGA name in
    # a thousand does.
    benign_margin: float = 7.0
    benign_slope: float = 10.0  # log-odds for each nat past that margin


@dataclass(frozen=True)
class GuardConfig:
    """Signs of a poisoned or mislabelled input, which an update refuses."""

    max_established_share: float = 0.2  # of the DGA names
    max_ordinary_share: float = 0.35  # of a family's names
    ordinary_rate: float = 0.1  # a name is ordinary if more than this share of benign names look as bad
    # Nats by which a known family fits a name better than any synthetic kind does:
    likely_margin: float = 2.0  # for the name to be likely that family's
    certain_margin: float = 5.0  # for it to be certainly so
    max_certain_share: float = 0.6  # of the benign names
    max_calibration_flagged: float = 0.02


@dataclass(frozen=True)
class UpdateConfig:
    min_names: int = 15  # of one family
    max_names: int = 20_000
    max_calibration_names: int = 500_000
    total_budget: float = 0.22  # false positives that all rules may add, as a fraction of the target rate
    known_detection: float = 0.98  # a family with this much needs no rule
    good_detection: float = 0.9  # the output has a note for a family with less
    min_detection: float = 0.25  # less is not worth a rule
    benign_rate: float = 0.01  # a benign name is learned only if it would be flagged at this rate
    rules: RuleConfig = RuleConfig()
    profiles: ProfileConfig = ProfileConfig()
    surrogates: SurrogateConfig = SurrogateConfig()
    guards: GuardConfig = GuardConfig()
    privacy: PrivacyConfig = PrivacyConfig()
