"""Invent DGA families, so that a model learns what generators are like, not just those it was shown."""

import random
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

Maker = Callable[[], str]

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
# Each kind's share of the synthetic names.
KINDS = {
    "letters": 0.2,
    "alphanumeric": 0.12,
    "hex": 0.08,
    "base32": 0.02,
    "base64": 0.03,
    "consonants": 0.01,
    "skewed": 0.14,
    "pronounceable": 0.22,
    "affixed": 0.16,
    "wordy": 0.02,
}
UNHEARD_SUFFIX_SHARE = 0.04
NAMES_PER_FAMILY = 25

COMMON_SUFFIXES = ("com", "net", "org", "info", "biz", "ru", "top", "xyz")


def suffix_weights(benign: Iterable[str], dga: Iterable[str]) -> dict[str, float]:
    """Return how often to draw each suffix: the feeds' own, and the open ones that benign names use.

    A country's suffix must come from a feed. Many are closed to strangers, and hold the oddest real words.
    """
    in_feeds, in_lists = (Counter(name.partition(".")[2] for name in names) for names in (dga, benign))
    generic = Counter({zone: count for zone, count in in_lists.items() if len(zone.rpartition(".")[2]) > 2})
    weights: dict[str, float] = defaultdict(float)
    for uses in in_feeds, generic + Counter(COMMON_SUFFIXES):
        flattened = {suffix: count**0.7 for suffix, count in uses.most_common(300)}
        for suffix, weight in flattened.items():
            weights[suffix] += weight / sum(flattened.values())
    return weights


class Inventor:
    """Draws generators at random. Each has its own alphabet or vocabulary, lengths and suffixes."""

    def __init__(self, seed: str, words: Sequence[str], suffixes: dict[str, float]) -> None:
        self.random = random.Random(seed)
        self.words = words
        self.suffixes = suffixes

    def names(self, kind: str, count: int) -> list[str]:
        """Return about `count` names from many generators of one of the KINDS."""
        names = []
        for _ in range(-(-count // NAMES_PER_FAMILY)):
            make = self.uniform(ALPHABETS[kind]) if kind in ALPHABETS else getattr(self, kind)()
            suffixes = self.pick_suffixes(self.random.randint(1, 5))
            names += [f"{make()[:63]}.{self.random.choice(suffixes)}" for _ in range(NAMES_PER_FAMILY)]
        return names

    def pick_suffixes(self, count: int) -> list[str]:
        if self.random.random() < UNHEARD_SUFFIX_SHARE:
            return [self.drawn_from(LETTERS, lambda: 6)()]
        return self.random.choices(list(self.suffixes), list(self.suffixes.values()), k=count)

    def lengths(self, least: int, typical: int) -> Callable[[], int]:
        shortest = least + int(self.random.expovariate(1 / (typical - least)))
        longest = shortest + self.random.choice([0, 0, 1, 3, 5, 8, 12])
        return lambda: self.random.randint(shortest, longest)

    def drawn_from(self, alphabet: str, length: Callable[[], int]) -> Maker:
        return lambda: "".join(self.random.choices(alphabet, k=length()))

    def uniform(self, alphabet: str) -> Maker:
        return self.drawn_from(alphabet, self.lengths(6, 12))

    def skewed(self) -> Maker:
        pool = self.random.choice([LETTERS, LETTERS, LETTERS + VOWELS * 3, LETTERS + string.digits])
        alphabet = "".join(self.random.choices(pool, k=self.random.randint(8, 50)))
        return self.drawn_from(alphabet, self.lengths(7, 13))

    def pronounceable(self) -> Maker:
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

    def affixed(self) -> Maker:
        """A random part beside a fixed one, or beside other random parts."""
        varying = self.drawn_from(self.random.choice(list(ALPHABETS.values())), self.lengths(6, 9))
        fixed = self.random.choice([self.random.choice(self.words), varying()[: self.random.randint(2, 6)]])
        layout = self.random.choice(["{f}{v}", "{f}{v}", "{v}{f}", "{f}-{v}", "{v}-{f}", "{v}-{w}"])
        return lambda: layout.format(f=fixed, v=varying(), w=varying())

    def wordy(self) -> Maker:
        """Three words or more: two words are what most real names look like."""
        reach = self.random.choice([1000, 3000, 10000, len(self.words)])
        vocabulary = self.random.choices(self.words[:reach], k=500)
        glue = self.random.choice(["", "", "", "-"])
        count = self.random.choice([3, 3, 4, 4, 5])
        return lambda: glue.join(self.random.choices(vocabulary, k=count))
