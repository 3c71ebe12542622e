"""`dga score`: a verdict for each name."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

from dga import InputError
from dga.cli import options

if TYPE_CHECKING:
    from dga.detector import Detector
    from dga.readers import Batch, Records
    from dga.readers.batch import ParquetRows
    from dga.results import Results

EXAMPLE = "dga score --only-dga --format jsonl dns.log.gz"


@options.with_options("detector", options.open_detector)
def score(
    detector: "Detector",
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Lists or DNS logs. Standard input by default."),
    ] = None,
    output_format: Annotated[
        Literal["tsv", "csv", "jsonl", "table"] | None,
        typer.Option("--format", help="By default a table on a terminal, and TSV in a pipe."),
    ] = None,
    only_dga: Annotated[bool, typer.Option("--only-dga", help="Print flagged names alone.")] = False,
    fail_on_dga: Annotated[
        bool, typer.Option("--fail-on-dga", help="Exit with 1 if a name is flagged.")
    ] = False,
    enrich: Annotated[
        bool,
        typer.Option("--enrich", help="Pass records through with the verdict added. Other logs become JSON."),
    ] = False,
    elastic: Annotated[
        bool, typer.Option("--elastic", help="Enrich, and add the ml_is_dga fields that Elastic's rules use.")
    ] = False,
    input_format: options.InputFormat = None,
    field: options.Field = None,
) -> None:
    """Give each name in lists or DNS logs a score and a verdict."""
    from dga._util.parallel import ordered_map, usable_threads
    from dga.readers import Reader
    from dga.writers.rows import LINE_FORMATS, TableFormat

    enricher = None
    if enrich or elastic:
        from dga.writers.enrich import Enricher
        from dga.writers.lookups import lookup_records

        if output_format:
            raise InputError("--enrich keeps the input's own format: leave out --format")
        enricher = Enricher(elastic, only_dga)
    output_format = output_format or ("table" if sys.stdout.isatty() else "tsv")
    writer = LINE_FORMATS.get(output_format) or TableFormat(options.use_colour())

    def score_batch(batch: "Batch") -> tuple["Records | None", "Results", "bytes | ParquetRows"]:
        results = detector.score_block(batch.names)
        if enricher:
            records = batch.records or lookup_records(batch)
            return records, results, enricher.render(records, results)
        return None, results, writer.render(results.take(results.is_dga) if only_dga else results)

    verdicts: Counter[str] = Counter()
    header = b"" if enricher else writer.header

    def read(reader: Reader) -> None:
        nonlocal header
        if options.has_public_suffix(reader.name, detector) and not Path(reader.name).exists():
            raise InputError(f"{reader.name}: no such file. To score a name, pipe it in or use dga explain")
        for records, results, rows in ordered_map(score_batch, reader, usable_threads()):
            if records and records.parquet and sys.stdout.isatty():
                raise InputError(
                    f"{reader.name}: --enrich writes Parquet for it: redirect the output to a file"
                )
            write(header)
            write(enricher.encode(records, rows) if enricher and records else cast(bytes, rows))
            header = b""
            verdicts.update(results.counts())

    readers = (
        Reader(path, input_format, field, records=bool(enricher)) for path in options.input_files(files)
    )
    all_read = options.read_each(readers, read)
    if all_read:
        write(header)
    if enricher:
        write(enricher.finish())
    if verdicts and sys.stderr.isatty():
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())
        options.print_message(
            f"{verdicts.total():,} scored at a false-positive rate of {detector.fpr:g}: {counts}"
        )
    raise options.exit_status(all_read, fail_on_dga and verdicts["dga"] > 0)


def write(data: bytes) -> None:
    view = memoryview(data)
    while view:  # an unbuffered stream, as under PYTHONUNBUFFERED, may take only a part
        view = view[sys.stdout.buffer.write(view) :]
    sys.stdout.buffer.flush()
