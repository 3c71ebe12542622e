"""Hunt in a growing log without end, saving the evidence together with the place in the log."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, cast

from dga.errors import DgaWarning, InputError
from dga.hunt import live
from dga.hunt.findings import Finding
from dga.hunt.hunter import Hunter
from dga.hunt.observations import DAY
from dga.hunt.state import State
from dga.hunt.tail import LogFollower, Position
from dga.readers import Reader

MAX_CATCH_UP_SECONDS = 60  # without a check, while there is more to read
IDLE_SAVE_SECONDS = 15
MAX_QUIET_SECONDS = 300  # with no look-up since the start, before a warning


class Stop(Exception):
    """Ends the reading at a place that has been saved."""


class Service:
    """Follows one log, with the reader that `make_reader` gives for each of its files."""

    def __init__(self, path: Path, state: State, make_reader: Callable[[IO[bytes]], Reader]) -> None:
        self.path, self.state, self.make_reader = path, state, make_reader
        self.should_return = False  # a signal handler may set it
        self._key = f"position {path.absolute()}"
        if not path.is_file() and (path.exists() or not state.properties.get(self._key)):
            raise InputError(f"{path}: no such file to follow. Give a pipe as a plain input")

    def run(
        self, hunter: Hunter, report: Callable[[Sequence[Finding]], None], on_save: Callable[[], None]
    ) -> None:
        """Hunt until `should_return` is set, or for a day: a new hunter lacks the expired evidence."""
        saved = self.state.properties.get(self._key)
        started = last_check = time.monotonic()
        next_check, checked, quiet_limit = 0.0, -1, started + MAX_QUIET_SECONDS
        unwarned: list[Reader] = []  # the current reader, until its damage has been reported

        def warn_of_damage() -> None:
            if unwarned and (first := unwarned[0].first_damage):
                reader = unwarned.pop()
                # After a restart, the reader's line numbers are not the file's.
                damage = f"{reader.damaged:,} so far ({first.cause})"
                warnings.warn(DgaWarning(f"{reader.name}: damaged records left out: {damage}"), stacklevel=1)

        def pause(is_idle: bool) -> None:
            nonlocal last_check, next_check, checked, quiet_limit
            warn_of_damage()
            now, self.state.properties[self._key] = time.monotonic(), follower.position
            if now > quiet_limit and not hunter.lookups:
                quiet_limit, message = math.inf, "no look-ups so far: check that it logs queries"
                warnings.warn(DgaWarning(f"{self.path}: {message}"), stacklevel=1)
            must_end = self.should_return or now - started > DAY
            is_due = now >= next_check and now - last_check > (0 if is_idle else MAX_CATCH_UP_SECONDS)
            if must_end or (is_due and (checked != hunter.batches or now - last_check > IDLE_SAVE_SECONDS)):
                findings, checked = hunter.check() if checked != hunter.batches else [], hunter.batches
                report(findings)
                self.state.save()  # after the report, so that a kill between them loses no finding
                on_save()
                last_check = time.monotonic()
                next_check = now + max((last_check - now) / live.MAX_CHECKING_SHARE, live.CHECK_INTERVAL)
            elif self.state.is_due:
                self.state.save()
            if must_end:
                raise Stop

        follower = LogFollower(self.path, saved and Position(*saved), pause)
        try:
            for tail in follower:
                reader = self.make_reader(cast(IO[bytes], tail))
                unwarned[:] = [reader]
                try:
                    hunter.read_in_step(reader, (batch for batch in reader if not tail.is_replaying))
                except InputError as error:
                    if tail.name == self.path and not tail.has_ended:
                        raise
                    warnings.warn(DgaWarning(*error.args), stacklevel=1)  # the next file may be fine
                warn_of_damage()
        except Stop:
            self.should_return = False
