"""`dga hunt`: which clients are infected."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dga._util.text import first_few
from dga.cli import options

if TYPE_CHECKING:
    from dga.cli.allow_files import AllowFile
    from dga.detector import Detector
    from dga.hunt import Finding

EXAMPLE = "tail -F dns.log | dga hunt --format jsonl"


@options.with_options("opened", options.open_detector_and_allow_files)
def hunt(
    opened: tuple["Detector", list["AllowFile"]],
    logs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LOG]...", help="DNS logs, or folders of them. Standard input by default."),
    ] = None,
    output_format: Annotated[
        Literal["table", "jsonl", "csv", "rpz", "hosts", "stix", "misp"],
        typer.Option("--format", help="How to print the findings, or their indicators."),
    ] = "table",
    report: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Also write an HTML report.")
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
    from dga.allow import CLIENT_MARK, WILDCARD
    from dga.hunt import Hunter
    from dga.readers import Reader
    from dga.writers.findings import finding_formats

    detector, allow_files = opened
    hunter = Hunter(detector, window, [client for file in allow_files for client in file.clients])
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
    allowed_names = {entry.removeprefix(WILDCARD) for entry in detector.allow}
    writer = finding_formats(options.use_colour()).get(output_format)
    shown = 0

    def show(findings: Sequence["Finding"]) -> None:
        nonlocal shown
        if writer and findings:
            print(writer(findings, not shown), flush=True)
        for finding in findings:
            shown += 1
            host = finding.client or ""
            for name in allowed_names & {host, host.partition(".")[0]}:
                options.print_message(
                    f"{name} is allowed as a domain. To allow the client, write {CLIENT_MARK}{name}"
                )

    def read(reader: Reader) -> None:
        if Path("/dev/stdin" if reader.source == "-" else reader.name).is_file():
            hunter.read(reader)
        else:
            for finding in hunter.follow(reader):
                show([finding])

    given = {
        "client": client_field,
        "time": time_field,
        "rcode": rcode_field,
        "qtype": qtype_field,
        "answers": answers_field,
    }
    detail_fields = {role: location for role, location in given.items() if location}
    paths = options.input_files(logs)
    readers = (
        Reader(path, input_format, field, details=True, day_first=day_first, detail_fields=detail_fields)
        for path in paths
    )
    try:
        all_read = options.read_each(readers, read)
    except KeyboardInterrupt:  # the usual end of a live stream
        show(hunter.remaining())
        raise
    show(hunter.remaining())
    if not writer:
        from dga.writers.indicators import INDICATOR_FORMATS

        print(INDICATOR_FORMATS[output_format](hunter.findings(), detector), end="")
    if report:
        from dga.reports.hunt_page import write_report

        write_report(report, hunter.findings(), hunter.summary())
    if sys.stderr.isatty() and (hunter.lookups or all_read):
        options.print_message(f"look-ups: {hunter.lookups:,}, findings: {shown:,}")
    raise options.exit_status(all_read, fail_on_dga and shown > 0)
