"""The commands that run the service."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from isthmus.cli.terminal import plain_errors

if TYPE_CHECKING:
    from isthmus.app.site import Site

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, typer.Option(help="Beyond loopback, set ISTHMUS_TLS_CERTIFICATE or ISTHMUS_TRUSTED_PROXIES.")]
DicomPort = Annotated[int | None, typer.Option(min=0, max=65535, help="Take C-ECHO and C-STORE here, as ISTHMUS.")]
DicomHost = Annotated[str | None, typer.Option(help="Where to listen for DICOM, if not on --host.")]


def explaining_setup_errors() -> AbstractContextManager[None]:
    from isthmus.app.problems import SetupError
    from isthmus.models.bundle import BundleError

    return plain_errors(SetupError, BundleError)


@contextmanager
def opened_site() -> Iterator[Site]:
    """For a command that does one thing to the installation."""
    from isthmus.app.installation import open_site
    from isthmus.app.problems import Problem

    with plain_errors(Problem), explaining_setup_errors(), closing((site := open_site()).database):
        yield site


def serve(
    port: Port = 8000, host: Host = "127.0.0.1", dicom_port: DicomPort = None, dicom_host: DicomHost = None
) -> None:
    """Serve the pages and REST. Unless ISTHMUS_BROKER_URL is set, run a worker too."""
    from isthmus.app import server
    from isthmus.app.accounts.links import first_admin_link
    from isthmus.app.factory import create_app
    from isthmus.app.installation import open_site
    from isthmus.app.jobs.dispatch import Dispatcher
    from isthmus.app.logs import configure_logs
    from isthmus.app.settings import read_settings

    configure_logs()
    dispatcher: Dispatcher
    with explaining_setup_errors():
        settings = read_settings()
        listener = server.listen(host, port, settings)
        site = open_site(settings)
        if site.settings.broker_url:
            from isthmus.worker.broker import CeleryDispatcher

            dispatcher = CeleryDispatcher(site.settings)
        else:
            from isthmus.worker.local import LocalDispatcher

            dispatcher = LocalDispatcher(site)
    app = create_app(site, dispatcher)
    url = server.url_of(listener, settings)
    with site.database.write() as session:
        link = first_admin_link(session, site.settings.public_url or url)
    with ExitStack() as doors:
        typer.echo(f"Isthmus is at {url} and keeps its data in {site.storage.root}")
        if dicom_port is not None:
            app.state.dicom_port = doors.enter_context(_listening_for_dicom(site, dicom_host or host, dicom_port))
        if link:
            typer.echo(f"\nCreate the first admin with this one-time link:\n\n    {link}\n")
        server.Server(app).run([listener])


@contextmanager
def _listening_for_dicom(site: Site, host: str, port: int) -> Iterator[int]:
    from isthmus.app.inbound.listener import listening
    from isthmus.app.inbound.titles import OWN_TITLE

    with explaining_setup_errors(), listening(site, host, port) as port:
        typer.echo(f"It takes DICOM as {OWN_TITLE} on {host}, port {port}, from the senders that an admin lists.")
        yield port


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
