"""`isthmus demo`."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from isthmus.cli.serve import Host, Port, explaining_setup_errors, serve
from isthmus.cli.terminal import progress_bars
from isthmus.models.training.run import Report


@contextmanager
def _step(title: str) -> Iterator[Report]:
    typer.echo(title, err=True)
    with progress_bars(transient=True) as report:
        yield report


def demo(
    port: Port = 8001,
    host: Host = "127.0.0.1",
    data_dir: Annotated[Path, typer.Option(help="A new folder, or an earlier demo's.")] = Path("isthmus-demo"),
) -> None:
    """Serve a separate installation with simulated patients and a model for every question."""
    from isthmus.app.installation import open_site
    from isthmus.app.logs import configure_logs
    from isthmus.app.server import listen
    from isthmus.app.settings import read_settings
    from isthmus.app.site import DEMO_NOTICE
    from isthmus.demo.installation import claimed, isolate_environment, prepare, unfinished

    configure_logs()
    folder = data_dir.expanduser().resolve()
    with ExitStack() as held:
        with explaining_setup_errors():
            held.enter_context(claimed(folder))
            isolate_environment(folder)
            listen(host, port, read_settings()).close()  # Better to fail now than after the training.
            with closing((site := open_site()).database):
                if setting_up := unfinished(site):
                    typer.echo("Setting up the demo takes a few minutes, once. If stopped, it resumes.", err=True)
                    prepare(site, _step)
        if setting_up:
            # The web process does without torch and its memory, so the command starts anew and finds all ready.
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        typer.echo(f"\n{DEMO_NOTICE}")
        serve(port, host)
