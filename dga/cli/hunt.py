"""`dga hunt`: which clients are infected."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from dga import InputError
from dga._util.text import first_few
from dga.cli import options
from dga.cli.hunt_output import Output, OutputFormat, Report
from dga.cli.reloading import reopen, with_opener

if TYPE_CHECKING:
    from dga.cli.allow_files import AllowFile
    from dga.detector import Detector
    from dga.hunt import Hunter
    from dga.hunt.service import Service
    from dga.hunt.state import State
    from dga.readers import Reader

Opened = tuple["Detector", list["AllowFile"]]

EXAMPLE = "dga hunt --report report.html capture.pcap"
SERVICE_PANEL = "Day after day"


@with_opener("open_files", options.open_detector_and_allow_files)
def hunt(
    open_files: Callable[[], Opened],
    logs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LOG]...", help="DNS logs, or folders of them. Standard input by default."),
    ] = None,
    output_format: OutputFormat = "table",
    report: Report = None,
    state_file: Annotated[
        Path | None,
        options.path_option(
            "--state",
            help="Keep evidence here, and report only what is new or worse.",
            rich_help_panel=SERVICE_PANEL,
        ),
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="How long the state keeps evidence from now on. 7d at first.",
            rich_help_panel=SERVICE_PANEL,
        ),
    ] = None,
    follow: Annotated[
        Path | None,
        options.path_option(help="Read this log as it grows and is rotated.", rich_help_panel=SERVICE_PANEL),
    ] = None,
    metrics: Annotated[
        Path | None,
        options.path_option(help="Keep Prometheus metrics in this text file.", rich_help_panel=SERVICE_PANEL),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(
            "--window",
            metavar="TIME",
            help="Add up only names this close in time: 15m, 6h, 1d. No limit by default.",
        ),
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 05/01/2024.")
    ] = None,
    fail_on_dga: Annotated[
        bool, typer.Option("--fail-on-dga", help="Exit with 1 if there is a finding.")
    ] = False,
    input_format: options.InputFormat = None,
    field: options.Field = None,
    client_field: Annotated[str | None, options.field_option(help="Where the client is.")] = None,
    time_field: Annotated[str | None, options.field_option(help="Where the time is.")] = None,
    rcode_field: Annotated[str | None, options.field_option(help="Where the response code is.")] = None,
    qtype_field: Annotated[str | None, options.field_option(help="Where the query type is.")] = None,
    answers_field: Annotated[str | None, options.field_option(help="Where the answers are.")] = None,
) -> None:
    """Find the infected clients in DNS logs, and their likely live servers."""
    from dga.readers import Reader

    if follow and logs:
        raise InputError("--follow reads one log: leave out the other inputs")
    if keep and not (state_file or follow):
        raise InputError("--keep is for --state")
    given = {
        "client": client_field,
        "time": time_field,
        "rcode": rcode_field,
        "qtype": qtype_field,
        "answers": answers_field,
    }
    make_reader = partial(
        Reader,
        input_format=input_format,
        field=field,
        details=True,
        day_first=day_first,
        detail_fields={role: location for role, location in given.items() if location},
    )
    output = Output(output_format, report, metrics, is_endless=bool(follow))
    output.check_files([*map(Path, logs or ()), *filter(None, [follow])], state_file)
    opened = open_files()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_state(state_file, keep, is_needed=bool(follow)) as state:
        make_hunter = partial(new_hunter, window, state)
        if follow and state:
            from dga.hunt.service import Service

            serve(Service(follow, state, make_reader), make_hunter, opened, open_files, output)
        hunter = make_hunter(opened)
        all_read = read_logs(hunter, map(make_reader, options.input_files(logs)), state, output)
    if sys.stderr.isatty() and (hunter.lookups or all_read):
        shown = f"{'new or worse ' * bool(state)}findings: {output.shown:,}"
        options.print_message(f"look-ups: {hunter.lookups:,}, {shown}")
    raise options.exit_status(all_read, fail_on_dga and output.shown > 0)


@contextmanager
def open_state(path: Path | None, keep: str | None, is_needed: bool) -> Iterator["State | None"]:
    """Yield the state, once no other hunt is using it. With no path, a temporary one if it is needed."""
    if not (path or is_needed):
        yield None
        return
    from dga._util.files import write_lock
    from dga.hunt.state import State

    on_wait = partial(options.print_message, f"waiting for another hunt that uses {path}")
    with write_lock(path, on_wait) if path else nullcontext(), State(path, keep) as state:
        yield state


def new_hunter(window: str | None, state: "State | None", opened: Opened) -> "Hunter":
    from dga.hunt import Hunter

    detector, allow_files = opened
    for file in allow_files:
        if file.unused_addresses:
            options.print_message(
                f"{file.path}: addresses in saved rows, top lists or URLs allow no client: "
                f"{first_few(file.unused_addresses)}. Write a client alone on its line"
            )
        if file.paired_clients:
            options.print_message(
                f"{file.path}: a row with a client and a name allows the name for every client, and does not "
                f"allow the client: {first_few(file.paired_clients)}. To allow one, give it a row alone"
            )
    return Hunter(detector, window, [client for file in allow_files for client in file.clients], state)


def read_logs(hunter: "Hunter", readers: Iterable["Reader"], state: "State | None", output: Output) -> bool:
    """Read the logs and write the results, and return whether all could be read."""

    def read(reader: "Reader") -> None:
        if Path("/dev/stdin" if reader.source == "-" else reader.name).is_file():
            hunter.read(reader)
        else:
            for finding in hunter.follow(reader):
                output.show([finding], hunter.detector)

    def finish() -> None:
        output.show(hunter.remaining(), hunter.detector)
        if state:
            state.save()
        output.refresh(hunter)

    try:
        all_read = options.read_each(readers, read, output.problems)
    except KeyboardInterrupt:  # the usual end of a live stream
        finish()
        raise
    finish()
    return all_read


def serve(
    service: "Service",
    make_hunter: Callable[[Opened], "Hunter"],
    opened: Opened,
    open_files: Callable[[], Opened],
    output: Output,
) -> NoReturn:
    """Follow the log until SIGINT or SIGTERM. SIGHUP opens the model and the allow files again."""
    received: set[int] = set()

    def on_signal(number: int, _: object) -> None:
        received.add(number)
        service.should_return = True

    for number in signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        signal.signal(number, on_signal)
    while received.isdisjoint([signal.SIGINT, signal.SIGTERM]):
        if received:
            received.discard(signal.SIGHUP)
            output.reload_failed = (reopened := reopen(open_files)) is None
            opened = reopened or opened
        hunter = make_hunter(opened)
        service.run(hunter, partial(output.show, detector=hunter.detector), partial(output.refresh, hunter))
        output.earlier_lookups += hunter.lookups
    raise KeyboardInterrupt
