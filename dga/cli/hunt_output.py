"""Where findings go: standard output, the HTML report and the metrics file."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dga import InputError
from dga.cli import options

if TYPE_CHECKING:
    from dga.detector import Detector
    from dga.hunt import Finding, Hunter

STREAM_FORMATS = ("table", "jsonl")  # the others are whole documents
REPORT_INTERVAL = 60  # seconds after which a service writes its report again, if it has no new finding

OutputFormat = Annotated[
    Literal["table", "jsonl", "csv", "rpz", "hosts", "stix", "misp"],
    typer.Option("--format", help="How to print the findings, or their indicators."),
]
Report = Annotated[Path | None, options.path_option("--report", help="Also write an HTML report.")]


@dataclass
class Output:
    format: str
    report: Path | None
    metrics: Path | None = None
    is_endless: bool = False
    shown: int = 0
    earlier_lookups: int = 0  # of a service's earlier hunters
    reload_failed: bool = False
    next_report: float = 0
    problems: list[Exception] = field(default_factory=list)  # of the folders, for the report

    def check_files(self, inputs: Sequence[Path], state: Path | None) -> None:
        """Raise an error before the work starts if an output cannot be written."""
        if self.is_endless and self.format not in STREAM_FORMATS:
            raise InputError(
                f"--follow has no end at which to print {self.format}: use dga findings on its state"
            )
        if outputs := [path for path in (self.report, self.metrics, state) if path]:
            from dga.cli.sources import check_writable

            if len({path.resolve() for path in outputs}) < len(outputs):
                raise InputError("--report, --metrics and --state each need a file of their own")
            for path in outputs:
                check_writable(path, inputs)

    def show(self, findings: Sequence["Finding"], detector: "Detector") -> None:
        """Print findings as they come, if the format allows."""
        from dga.allow import CLIENT_MARK, WILDCARD
        from dga.writers.findings import finding_formats

        if not findings:
            return
        if self.format in STREAM_FORMATS:
            print(finding_formats(options.use_colour())[self.format](findings, not self.shown), flush=True)
        self.shown, self.next_report = self.shown + len(findings), 0
        hosts = {
            host for each in findings if each.client for host in (each.client, each.client.partition(".")[0])
        }
        for name in sorted(hosts & {entry.removeprefix(WILDCARD) for entry in detector.allow}):
            options.print_message(
                f"{name} is allowed as a domain. To allow the client, write {CLIENT_MARK}{name}"
            )

    def refresh(self, hunter: "Hunter") -> None:
        """Write all that shows a hunt as a whole."""
        is_report_due = bool(self.report) and time.monotonic() >= self.next_report
        if is_report_due or self.format not in STREAM_FORMATS:
            self.write_documents(hunter.all_findings(), hunter.detector, hunter)
        if self.metrics:
            from dga.writers.metrics import write_metrics

            write_metrics(self.metrics, hunter, self.earlier_lookups, self.shown, self.reload_failed)

    def write_documents(
        self, findings: list["Finding"], detector: "Detector", hunter: "Hunter | None"
    ) -> None:
        if self.format not in STREAM_FORMATS:
            from dga.writers.indicators import INDICATOR_FORMATS

            print(INDICATOR_FORMATS[self.format](findings, detector), end="", flush=True)
        if self.report:
            from dga.reports.hunt_page import write_report

            write_report(self.report, findings, hunter.summary(self.problems) if hunter else None)
            self.next_report = time.monotonic() + REPORT_INTERVAL
