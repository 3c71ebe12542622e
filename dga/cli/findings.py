"""`dga findings`: list the findings in a hunt's state, and mark them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dga import InputError
from dga.cli import options
from dga.cli.hunt_output import Output, OutputFormat, Report

if TYPE_CHECKING:
    from dga.cli.allow_files import AllowFile
    from dga.detector import Detector
    from dga.hunt.findings import Finding, Status

EXAMPLE = "dga findings --state hunt.db --close 3f9a1c07be"


def ids_option(name: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar="ID", help=f"{help} Repeatable.")
    return option


def has_only_allowed_names(finding: "Finding", detector: "Detector") -> bool:
    zones = {each.domain: each.zone for each in finding.subdomains}
    names = (zones.get(each.domain, each.domain) for each in finding.domains)
    return bool(detector.allow) and set(detector.score_many(names).reasons) == {"allowed"}


@options.with_options("opened", options.open_detector_and_allow_files)
def findings(
    opened: tuple["Detector", list["AllowFile"]],
    state_file: Annotated[Path, options.path_option("--state", help="The state file of dga hunt.")],
    close: Annotated[list[str], ids_option("--close", "Dealt with: report it only if it goes on.")] = [],
    false: Annotated[list[str], ids_option("--false", "No infection: stay quiet about it.")] = [],
    reopen: Annotated[list[str], ids_option("--reopen", "Undo a mark.")] = [],
    show_all: Annotated[bool, typer.Option("--all", help="List the closed and false ones too.")] = False,
    output_format: OutputFormat = "table",
    report: Report = None,
) -> None:
    """List the open findings in a hunt's state, or mark some as closed or false."""
    from dga.hunt.clients import AllowedClients
    from dga.hunt.state import State

    detector, allow_files = opened
    given: dict[Status, list[str]] = {"closed": close, "false": false, "open": reopen}
    marks = {id: status for status, ids in given.items() for id in ids}
    if len(marks) < sum(len(set(ids)) for ids in given.values()):
        raise InputError("a finding can have only one mark")
    output = Output(output_format, report)
    output.check_files([state_file], None)
    with State(state_file, create=False) as state:
        state.mark(marks)
        if marks:
            for id, status in marks.items():
                options.print_message(f"{id} is {status}")
            if output_format == "table" and not report:
                return
        allowed = AllowedClients(client for file in allow_files for client in file.clients)
        found = [each for each in state.findings(include_marked=True) if (each.client or "") not in allowed]
    found = [each for each in found if not has_only_allowed_names(each, detector)]
    listed = [each for each in found if show_all or each.status == "open"]
    output.show(listed, detector)
    output.write_documents(found, detector, None)  # a cleaned host's servers stay blocked
    if not listed and sys.stderr.isatty():
        options.print_message(f"no {'open ' * (not show_all)}findings")
