"""The addresses that filters give in place of the true answer."""

from dga._util.strings import StringArray
from dga.readers.rows import Mask, has_value

SINKHOLES = (
    *("0.0.0.0", "127.*", "::", "::1", ":".join(["0000"] * 8)),  # these reach no server
    *(f"146.112.61.{host}" for host in range(104, 111)),  # Cisco Umbrella's block pages
    *("208.91.112.55", "2620:101:9000:53::55"),  # FortiGuard's
    *("72.5.65.111", "198.135.184.22"),  # Palo Alto's sinkhole
    *("94.140.14.33", "94.140.14.35"),  # AdGuard DNS's block pages
)


def is_sinkhole(addresses: StringArray) -> Mask:
    """Return which answers, each of addresses joined by commas, start with one of a filter."""
    found = has_value(
        addresses, list({f"{address[:6].rstrip('*')}*" for address in SINKHOLES})
    )  # rules out most
    found[found] = has_value(addresses.take(found), [*SINKHOLES, *(f"{address},*" for address in SINKHOLES)])
    return found
