"""What a model knows before it sees an example: words, suffix rules and established names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from dga import dictionary
from dga._util.files import StrPath
from dga._util.hashset import build_hashset, fingerprints, keys_of
from dga._util.strings import StringArray
from dga.datasets import LoadOptions, RawDataset, Role, provenance_of, read_source
from dga.domains import zones
from dga.domains.parser import NameParser
from dga.errors import InputError
from dga.model import shipped_model
from dga.model.schema import InputProvenance, LexiconArrays
from dga.readers.stream import decoded_files, line_blocks
from dga.training.config import TrainingConfig


@dataclass(frozen=True)
class Lexicon:
    arrays: LexiconArrays
    established: NDArray[np.uint64]  # a hash set
    inputs: list[InputProvenance]
    # The names that would be established, were they not in a threat feed.
    listed_threats: list[str] = field(default_factory=list)

    @property
    def parser(self) -> NameParser:
        return NameParser(self.arrays["suffix_rules"])


def read_words(path: StrPath) -> set[str]:
    """Return every run of two or more letters and digits outside # comments, in lower-case ASCII."""
    try:
        with Path(path).open("rb") as file:
            text = "\n".join(
                block.decode() for chunks in decoded_files(file) for _, block in line_blocks(chunks)
            )
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as that") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    words = set(re.findall(r"\b[a-z0-9]{2,63}\b", anyascii(re.sub("#.*", "", text)).lower()))
    if not words:
        raise InputError(f"{path} holds no words")
    return words


def build_lexicon(
    word_files: Sequence[StrPath] = (),
    established_files: Sequence[StrPath] = (),
    config: TrainingConfig = TrainingConfig(),
    threats: Sequence[RawDataset] = (),
) -> Lexicon:
    """Return the lexicon. With no `established_files`, the shipped model's established names carry over.

    No name in `threats`, which are from `read_threats`, is established.
    """
    zipfs = dictionary.frequencies()
    inputs = []
    for path in word_files:
        words = read_words(path)
        zipfs |= {word: max(zipfs.get(word, 0), config.own_word_zipf) for word in words}
        inputs.append(provenance_of(path, "words"))
        inputs[-1].format, inputs[-1].names = "text", len(words)
    trie, entropies = dictionary.compile_words(zipfs)
    rules = zones.suffix_rules()

    keys = [fingerprints(StringArray.of(zones.curated()["provider"]))]
    for path in established_files:
        raw = read_source(path, Role.ESTABLISHED, NameParser(rules), LoadOptions())
        keys.append(fingerprints(raw.examples.domains))
        inputs += raw.inputs
    if not established_files:
        keys.append(keys_of(shipped_model().arrays["established"]))
    established = np.concatenate(keys)
    listed = {name for raw in threats for name in among(raw.examples.domains, established)}
    established = established[~np.isin(established, fingerprints(StringArray.of(listed)))]
    arrays: LexiconArrays = {"suffix_rules": rules, "trie": trie, "word_entropies": entropies}
    return Lexicon(arrays, build_hashset(established), inputs, sorted(listed))


def among(domains: StringArray, keys: NDArray[np.uint64]) -> StringArray:
    return domains.take(np.isin(fingerprints(domains), keys))
