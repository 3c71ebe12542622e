"""`dga feeds`: list the known sources of names, and download them."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dga.cli.options import with_option_names

if TYPE_CHECKING:
    from pathlib import Path

    from dga.catalogue import Feed

app = typer.Typer(
    help="List and download feeds of names to train on.",
    epilog="Example: dga feeds fetch tranco",
    no_args_is_help=True,
)

JSON_KEYS = ("name", "holds", "format", "access", "description", "terms", "homepage", "url", "variables")
ACCESS_STYLES = {"open": "green", "account": "yellow", "paid": "yellow", "closed": "red"}


@app.command("list", epilog="Example: dga feeds list --format json")
def list_feeds(
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="JSON adds each feed's addresses.")
    ] = "table",
) -> None:
    """Show the catalogue, with your own entries from feeds.toml or $DGA_FEEDS."""
    import json

    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from dga.catalogue import load_catalogue

    feeds = load_catalogue().values()
    if output_format == "json":
        print(json.dumps([{key: getattr(feed, key) for key in JSON_KEYS} for feed in feeds], indent=2))
        return
    columns = [Column(title, no_wrap=True) for title in ("Name", "Holds", "Format", "Access")]
    table = Table(*columns, Column("About", overflow="fold"), box=None, pad_edge=False)
    for feed in feeds:
        about = Text(feed.description)  # Text, so that brackets in an entry are not read as markup
        for heading, note in (("Terms", feed.terms), ("Set", ", ".join(feed.variables))):
            if note:
                about.append(f"\n{heading}: {note}" if about else f"{heading}: {note}", style="dim")
        access = Text(feed.access, style=ACCESS_STYLES[feed.access])
        table.add_row(Text(feed.name, style="bold"), feed.holds, feed.format, access, about)
    Console().print(table)


@app.command(
    "fetch", epilog='Example: feed=$(dga feeds fetch bambenek) && dga update --dga "$feed" -o new.dga'
)
def fetch_feeds(
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="Feeds from dga feeds list.")],
) -> None:
    """Download feeds into the cache, unless they are unchanged, and print each file's path."""
    from dga.catalogue import find_feed
    from dga.errors import DgaError

    failures = []
    for feed in [find_feed(name) for name in names]:  # a misspelt name stops the run before it starts
        try:
            print(_fetch_with_progress(feed), flush=True)
        except DgaError as error:  # one failure should not stop the other downloads
            failures.append(with_option_names(error))
    if failures:
        raise DgaError(" | ".join(failures))


def _fetch_with_progress(feed: "Feed") -> "Path":
    import sys

    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

    from dga.fetch import fetch

    if not sys.stderr.isatty():
        return fetch(feed)
    columns = feed.name, BarColumn(), DownloadColumn(), TransferSpeedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(feed.name, total=None)
        return fetch(feed, progress=lambda done, total: bar.update(task, completed=done, total=total))
