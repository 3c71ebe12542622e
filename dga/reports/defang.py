"""Write names and addresses so that nobody opens one by accident."""

import re
from collections.abc import Collection

from dga.writers.escapes import visible

DOTTED_NAME = re.compile(r"(?<![^ (])[^ .(][^ ]*\.[^ ]*[^ .,:;)]")  # but not a suffix, such as .co.uk
DECIMAL = re.compile(r"[\d,]+\.\d+%?")


def defang(name: str) -> str:
    """Return a name or an address in a form that no mail program or PDF viewer turns into a link."""
    return visible(name).replace(".", "[.]").replace(":", "[:]")


def defang_within(text: str, known_clients: Collection[str] = ()) -> str:
    """Defang the names in a sentence, except those of the network's own clients."""
    return DOTTED_NAME.sub(
        lambda match: (
            match[0] if match[0] in known_clients or DECIMAL.fullmatch(match[0]) else defang(match[0])
        ),
        text,
    )
