"""Choose the files to read from a folder, which may hold other files beside its logs."""

import copy
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dga._util.folders import files_under
from dga.errors import DgaWarning, InputError
from dga.readers.batch import Batch, Outcome
from dga.readers.reader import Reader, Source
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS

MAX_LISTED_KINDS = 40  # Zeek writes about as many logs
SAMPLE_NAMES, MIN_DOTTED_SHARE = 1000, 0.1
DOTTED_NAME = r"[\w*]\S*\.\]?[^\W\d]\S*"
ARCHIVE_FAULT = r"the \w+ (data|archive) "  # how the errors of `stream` start


class FolderFile(str):
    """The path of a file that the user did not name. An empty folder's own path stands for its files."""

    folder: str


def paths_in(path: str) -> list[str]:
    """Return the files under a folder, or else the path itself."""
    if path in ("-", "") or not os.path.isdir(path):  # noqa: PTH112  (pathlib's raises some errors)
        return [path]
    files = list(map(FolderFile, files_under(Path(path)) or [Path(path)]))
    for file in files:
        file.folder = path
    return [*files]


def log_readers(log: Source) -> Iterator[Reader]:
    """Yield a reader with details for a log, or for each DNS log in a folder. Then report the other files."""
    folders = FolderFilter()
    sources = paths_in(os.fspath(log)) if isinstance(log, str | os.PathLike) else [log]
    yield from filter(folders.admits, (Reader(source, details=True) for source in sources))
    for problem in folders.problems():
        if isinstance(problem, InputError):
            raise problem
        warnings.warn(problem, stacklevel=1)


class FolderTally:
    def __init__(self) -> None:
        self.admitted = 0
        self.left_out: list[str] = []
        self.unreadable: defaultdict[str, list[str]] = defaultdict(list)  # by cause


class FolderFilter:
    """Leaves out the files of folders that hold no names, or for a reader with details no DNS look-ups."""

    def __init__(self) -> None:
        self._tallies: defaultdict[str, FolderTally] = defaultdict(FolderTally)
        self._wanted = "names"

    def admits(self, reader: Reader) -> bool:
        """Return whether to read an input. A folder's file is judged by its first batch."""
        if not isinstance(file := reader.source, FolderFile):
            return True
        tally, name = self._tallies[file.folder], os.path.relpath(file, file.folder)
        self._wanted = "DNS look-ups" if reader.details else "names"
        try:
            is_admitted = is_wanted(reader)
        except IsADirectoryError:  # an empty folder
            return False
        except OSError as error:
            tally.unreadable[error.strerror or str(error)].append(name)
            return False
        tally.admitted += is_admitted
        tally.left_out += [] if is_admitted else [name]
        return is_admitted

    def problems(self) -> Iterator[DgaWarning | InputError]:
        """Yield a summary of the files that were not read.

        Other logs are to be expected beside DNS logs, so they are an error only if nothing else is there. A
        file that cannot be opened always is: it may be the DNS log.
        """
        for folder, tally in self._tallies.items():
            if tally.left_out:
                files = f"files with no {self._wanted} in a known format: {describe(tally.left_out)}"
                advice = "To see why, give one by name"
                if tally.admitted:
                    yield DgaWarning(f"{folder}: left out {files}. {advice}")
                else:
                    yield InputError(f"{folder} has only {files}. {advice}")
            elif not (tally.admitted or tally.unreadable):
                yield InputError(f"{folder}: no files there")
            for cause, names in tally.unreadable.items():
                yield InputError(f"{folder}: {cause}: {describe(names)}")


def is_wanted(reader: Reader) -> bool:
    """Return whether a file starts as the reader's input should. The reader itself is left unused."""
    probe = copy.deepcopy(reader)
    probe.records, probe.detail_fields = False, {}  # their errors are for the reader to report
    probe.date_parser.is_quiet = True
    try:
        batch = next(iter(probe), None)
    except InputError as error:
        return bool(re.match(ARCHIVE_FAULT, str(error.__cause__)))  # it may be a DNS log, so it must fail
    if batch is None or probe.format is None:
        return False
    if probe.format.kind == "log" or reader.field or reader.input_format:
        return True
    if probe.damaged > len(batch.names):  # text that only starts like a table
        return False
    if not reader.details:
        return has_dotted_names(batch)
    if probe.format.kind != "table":
        return False
    assert batch.outcomes is not None and batch.query_types is not None and batch.clients is not None
    if np.isin(batch.outcomes, [Outcome.RESOLVED, Outcome.NXDOMAIN]).any() or batch.query_types.any():
        return has_dotted_names(batch)
    # A web server's log has a client and a host, and a list of indicators has domains but no client.
    titles = set(probe.format.fields["name"].lower().split(","))
    is_ambiguous = not titles.isdisjoint(AMBIGUOUS_NAME_FIELDS)
    return has_dotted_names(batch) and bool(reader.detail_fields or (any(batch.clients) and not is_ambiguous))


def has_dotted_names(batch: Batch) -> bool:
    names = batch.names.take(slice(SAMPLE_NAMES))
    return sum(bool(re.fullmatch(DOTTED_NAME, name)) for name in names) >= MIN_DOTTED_SHARE * len(names)


def describe(files: Iterable[str]) -> str:
    """Return the first file of each kind, and the number of those whose names differ only in digits."""
    kinds = defaultdict(list)
    for file in files:
        kinds[re.sub(r"\.(gz|bz2|xz|zst)$|[\d\W_]+?", "", Path(file).name)].append(file)
    listed = [first + (f" (+{len(more):,} like it)" if more else "") for first, *more in kinds.values()]
    others = sum(map(len, list(kinds.values())[MAX_LISTED_KINDS:]))
    return ", ".join(listed[:MAX_LISTED_KINDS]) + (f" and {others:,} more" if others else "")
