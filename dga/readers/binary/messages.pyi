from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

class Kind(IntEnum):
    QUESTION = 0
    REPLY = 1
    NO_QUESTION = 2
    OTHER_OPCODE = 3
    MALFORMED = 4

class Questions(NamedTuple):
    kinds: NDArray[np.uint8]
    names: StringArray  # "" unless the message is a QUESTION or a REPLY
    query_types: NDArray[np.uint16]
    ids: NDArray[np.uint16]

class Replies(NamedTuple):
    outcomes: NDArray[np.uint8]
    answers: StringArray  # as in `Batch`
    is_damaged: NDArray[np.bool_]  # the outcome is unknown because the answers cannot be parsed

def parse_questions(messages: StringArray) -> Questions: ...
def parse_replies(messages: StringArray) -> Replies: ...
