"""The commands that run the service."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from isthmus.cli.terminal import plain_errors

if TYPE_CHECKING:
    from isthmus.app.site import Site

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, typer.Option(help="Beyond loopback, put a TLS proxy in front.")]


def explaining_setup_errors() -> AbstractContextManager[None]:
    from isthmus.app.problems import SetupError
    from isthmus.models.bundle import BundleError

    return plain_errors(SetupError, BundleError)


@contextmanager
def opened_site() -> Iterator["Site"]:
    """For a command that does one thing to the installation."""
    from isthmus.app.installation import open_site
    from isthmus.app.problems import Problem

    with plain_errors(Problem), explaining_setup_errors(), closing((site := open_site()).database):
        yield site


def serve(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Serve the pages and REST. Unless ISTHMUS_BROKER_URL is set, run a worker too."""
    from isthmus.app import server
    from isthmus.app.accounts.links import first_admin_link
    from isthmus.app.factory import create_app
    from isthmus.app.installation import open_site
    from isthmus.app.jobs.dispatch import Dispatcher
    from isthmus.app.logs import configure_logs

    configure_logs()
    dispatcher: Dispatcher
    with explaining_setup_errors():
        listener = server.listen(host, port)
        site = open_site()
        if site.settings.broker_url:
            from isthmus.worker.broker import CeleryDispatcher

            dispatcher = CeleryDispatcher(site.settings)
        else:
            from isthmus.worker.local import LocalDispatcher

            dispatcher = LocalDispatcher(site)
    app = create_app(site, dispatcher)
    url = server.url_of(listener)
    with site.database.write() as session:
        link = first_admin_link(session, site.settings.public_url or url)
    typer.echo(f"Isthmus is at {url} and keeps its data in {site.storage.root}")
    if link:
        typer.echo(f"\nCreate the first admin with this one-time link:\n\n    {link}\n")
    server.Server(app).run([listener])


def worker(
    lane: Annotated[Literal["quick", "slow", "chores", "training"], typer.Option(help="Which jobs to take.")] = "quick",
    processes: Annotated[int, typer.Option(min=1, help="How many jobs to run at once.")] = 1,
) -> None:
    """Run a Celery worker. It needs the server's database, broker and data directory."""
    from isthmus.app.installation import open_site
    from isthmus.app.logs import configure_logs
    from isthmus.worker.celery_process import work

    configure_logs()
    with explaining_setup_errors():
        site = open_site()
        site.database.close()  # No connection may cross the fork.
        raise typer.Exit(work(site.settings, lane, processes))
