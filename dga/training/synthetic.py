"""Generate names from made-up DGAs, so that a model learns more than the families that it is shown."""

import random
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

import numpy as np

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets import Examples, Group, Role
from dga.dictionary import common_words
from dga.domains.parser import NameParser
from dga.training.config import SyntheticConfig, TrainingConfig
from dga.training.counts import GroupCounts
from dga.training.shards import Shards

Generator = Callable[[], str]  # returns a label

LETTERS = string.ascii_lowercase
VOWELS = "aeiou"
CONSONANTS = "bcdfghjklmnpqrstvwxz"
ALPHABETS = {
    "letters": LETTERS,
    "alphanumeric": LETTERS + string.digits,
    "hex": "0123456789abcdef",
    "base32": LETTERS + "234567",
    "base64": LETTERS * 2 + string.digits,  # folded to lower case
    "consonants": CONSONANTS + "y",
}
COMMON_SUFFIXES = ("com", "net", "org", "info", "biz", "ru", "top", "xyz")


def suffix_weights(benign: Iterable[str], dga: Iterable[str], config: SyntheticConfig) -> dict[str, float]:
    """Return how often to draw each suffix: the feeds' own, and the generic ones that benign names use.

    A country's suffix is drawn only if a feed uses it. Many restrict who may register, and their real names
    look random to the dictionary.
    """
    in_feeds, in_lists = (Counter(name.partition(".")[2] for name in names) for names in (dga, benign))
    generic = Counter({zone: count for zone, count in in_lists.items() if len(zone.rpartition(".")[2]) > 2})
    weights: dict[str, float] = defaultdict(float)
    for uses in in_feeds, generic + Counter(COMMON_SUFFIXES):
        flattened = {
            suffix: count**config.suffix_count_power
            for suffix, count in uses.most_common(config.max_suffixes)
        }
        for suffix, weight in flattened.items():
            weights[suffix] += weight / sum(flattened.values())
    return weights


class Synthesizer:
    """Draws generators at random. Each has its own alphabet or vocabulary, lengths and suffixes."""

    def __init__(
        self, seed: str, words: Sequence[str], suffixes: dict[str, float], config: SyntheticConfig
    ) -> None:
        self.random = random.Random(seed)
        self.words = words
        self.suffixes = suffixes
        self.config = config

    def names(self, kind: str, count: int) -> list[str]:
        """Return about `count` names from generators of one kind: one of ALPHABETS, or a method here."""
        names, each = [], self.config.names_per_generator
        for _ in range(-(-count // each)):
            make = self.uniform(ALPHABETS[kind]) if kind in ALPHABETS else getattr(self, kind)()
            suffixes = self.pick_suffixes(self.random.randint(1, 5))
            names += [f"{make()[:63]}.{self.random.choice(suffixes)}" for _ in range(each)]
        return names

    def pick_suffixes(self, count: int) -> list[str]:
        if self.random.random() < self.config.unknown_suffix_share:
            return [self.drawn_from(LETTERS, lambda: 6)()]
        return self.random.choices(list(self.suffixes), list(self.suffixes.values()), k=count)

    def lengths(self, minimum: int, typical: float) -> Callable[[], int]:
        """Draw a range of lengths, and return a function that draws from it."""
        shortest = minimum + int(self.random.expovariate(1 / (typical - minimum)))
        longest = shortest + self.random.choice([0, 0, 1, 3, 5, 8, 12])
        return lambda: self.random.randint(shortest, longest)

    def drawn_from(self, alphabet: str, length: Callable[[], int]) -> Generator:
        return lambda: "".join(self.random.choices(alphabet, k=length()))

    def uniform(self, alphabet: str) -> Generator:
        return self.drawn_from(alphabet, self.lengths(6, 12))

    def short_letters(self) -> Generator:
        return self.drawn_from(LETTERS, self.lengths(6, 7.5))

    def short_hex(self) -> Generator:
        return self.drawn_from(ALPHABETS["hex"], self.lengths(7, 10))

    def skewed(self) -> Generator:
        """Random characters, some far likelier than others."""
        pool = self.random.choice([LETTERS, LETTERS, LETTERS + VOWELS * 3, LETTERS + string.digits])
        alphabet = "".join(self.random.choices(pool, k=self.random.randint(8, 50)))
        return self.drawn_from(alphabet, self.lengths(7, 13))

    def pronounceable(self) -> Generator:
        sounds = {
            "c": self.random.sample(CONSONANTS, self.random.randint(14, 20)),
            "v": list(VOWELS + self.random.choice(["", "y"])),
        }
        syllables = ["cv", *self.random.sample(["cv", "cv", "cv", "cvc", "vc", "cvv", "ccv"], 2)]
        length = self.lengths(8, 12)

        def make() -> str:
            pattern = "".join(self.random.choices(syllables, k=32))[: length()]
            return "".join(self.random.choice(sounds[kind]) for kind in pattern)

        return make

    def alternating(self) -> Generator:
        """Consonants and vowels in strict turn."""
        vowels = list(VOWELS + self.random.choice(["", "y", "y"]))
        sounds = self.random.sample(CONSONANTS, self.random.randint(16, 20)), vowels
        length, start = self.lengths(7, 10), self.random.random() < 0.25
        return lambda: "".join(self.random.choice(sounds[(start + at) % 2]) for at in range(length()))

    def repeated(self) -> Generator:
        """A short random part twice, and up to two more letters."""
        alphabet = self.random.choice([LETTERS, LETTERS, ALPHABETS["alphanumeric"]])
        part, extra = self.drawn_from(alphabet, self.lengths(3, 4)), self.random.choice([0, 0, 1, 2])
        return lambda: 2 * part() + "".join(self.random.choices(LETTERS, k=extra))

    def words_affixed(self) -> Generator:
        """A short random part beside one or two fixed words."""
        alphabet = self.random.choice([LETTERS, LETTERS, ALPHABETS["hex"], ALPHABETS["alphanumeric"]])
        varying = self.drawn_from(alphabet, self.lengths(4, 6))
        fixed = "".join(self.random.choices(self.words, k=self.random.randint(1, 2)))
        layout = self.random.choice(["{f}{v}", "{v}{f}"])
        return lambda: layout.format(f=fixed, v=varying())

    def affixed(self) -> Generator:
        """A random part beside a fixed one, or beside other random parts."""
        varying = self.drawn_from(self.random.choice(list(ALPHABETS.values())), self.lengths(6, 9))
        fixed = self.random.choice([self.random.choice(self.words), varying()[: self.random.randint(2, 6)]])
        layout = self.random.choice(["{f}{v}", "{f}{v}", "{v}{f}", "{f}-{v}", "{v}-{f}", "{v}-{w}"])
        return lambda: layout.format(f=fixed, v=varying(), w=varying())

    def word_list(self) -> Generator:
        """Three words or more: two words are what most real names look like."""
        max_rank = self.random.choice([1000, 3000, 10000, len(self.words)])
        vocabulary = self.random.choices(self.words[:max_rank], k=500)
        separator = self.random.choice(["", "", "", "-"])
        count = self.random.choice([3, 3, 4, 4, 5])
        return lambda: separator.join(self.random.choices(vocabulary, k=count))


def add_synthetic(
    shards: Shards[Examples],
    counts: GroupCounts,
    parser: NameParser,
    suffixes: dict[str, float],
    config: TrainingConfig,
) -> tuple[Shards[Examples], list[Group]]:
    """Return the shards with synthetic names shuffled in, and the groups with one more for each kind."""
    own, words = config.synthetic, common_words()
    mix = asdict(own.mix)
    count = int(np.clip(own.per_dga_name * counts.total(Role.DGA), own.min_names, own.max_names)) // len(
        shards
    )

    def with_synthetic(shard: int, examples: Examples) -> Examples:
        synthesizer = Synthesizer(f"{config.seed} {shard}", words, suffixes, own)
        kinds = [
            Examples.parse(parser, StringArray.of(synthesizer.names(kind, int(share * count))), group)
            for group, (kind, share) in enumerate(mix.items(), len(counts.groups))
        ]
        mixed = Examples.join([examples, *kinds])
        return mixed.take(np.argsort(fingerprints(mixed.domains), kind="stable")).compacted()

    return shards.map(with_synthetic), [*counts.groups, *(Group(kind, Role.SYNTHETIC) for kind in mix)]
