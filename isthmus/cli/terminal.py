"""What the commands share: progress on standard error, and errors without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from isthmus.models.training.run import Report

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


@contextmanager
def progress_bars(*, transient: bool = False) -> Iterator[Report]:
    """One bar per stage. Outside a terminal, a line for each tenth of a stage unless `transient`."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    with Progress(
        *columns, console=console, transient=transient, disable=not console.is_terminal, redirect_stdout=False
    ) as progress:

        def report(stage: str, done: float, loss: float | None) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage, total=1)
            description = stage if loss is None else f"{stage} (loss {loss:.3f})"
            progress.update(bars[stage], completed=done, description=description)
            if not (console.is_terminal or transient) and tenths.get(stage) != int(done * 10):
                tenths[stage] = int(done * 10)
                console.print(f"{description}: {done:.0%}", highlight=False)

        yield report


@contextmanager
def plain_errors(*expected: type[Exception]) -> Iterator[None]:
    try:
        yield
    except expected as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error


def print_table(headings: list[str], rows: Iterable[list[str]]) -> None:
    """Never wraps or cuts a cell, so that an id can be copied."""
    lines = [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def printable(text: str) -> str:
    """A file's name must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
