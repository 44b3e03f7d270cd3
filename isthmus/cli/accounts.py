"""`isthmus token` and `isthmus user`. They work on the data directory, whether or not a server is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import print_table

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from isthmus.app.accounts.tables import Account, User

token = typer.Typer(no_args_is_help=True, help="Bearer tokens for REST.")
user = typer.Typer(no_args_is_help=True, help="The people who sign in.")

DEFAULT_URL = "http://127.0.0.1:8000"
Url = Annotated[str, typer.Option(envvar="ISTHMUS_PUBLIC_URL", help="Where browsers reach the server.")]


@contextmanager
def _transaction() -> Iterator[Session]:
    with opened_site() as site, site.database.write() as session:
        yield session


def _record(session: Session, what: str, account: Account) -> None:
    from isthmus.app.audit.events import COMMAND, record

    record(session, COMMAND, "changed", what, account_id=account.id)


@contextmanager
def _changing_user(id_or_name: str, what: str) -> Iterator[tuple[Session, User]]:
    from isthmus.app.accounts.users import user_called

    with _transaction() as session:
        yield session, (found := user_called(session, id_or_name))
        _record(session, what, found)


def _print_link(link: str) -> None:
    from isthmus.app.accounts.links import LINK_HOURS

    typer.echo(f"This link sets the password. It works once, within {LINK_HOURS} hours:", err=True)
    typer.echo(link)


@token.command("create")
def create_token(
    name: Annotated[str, typer.Option(help="What it is for. Its cases show this name.")],
    role: Literal["monitor", "client", "physician", "admin"] = "client",
) -> None:
    """Print a new token. It cannot be shown again."""
    from isthmus.app.accounts import tokens

    with _transaction() as session:
        created, secret = tokens.issue_token(session, name=name, role=role)
        _record(session, "Create token", created)
    typer.echo(secret)


@token.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from isthmus.app.accounts import tokens

    with _transaction() as session:
        found = tokens.list_tokens(session)
    rows = [
        [
            each.id,
            each.name,
            each.role,
            f"{each.last_used_at:%Y-%m-%d %H:%M} UTC" if each.last_used_at else "never",
            "revoked" if each.revoked_at else "active",
        ]
        for each in found
    ]
    print_table(["ID", "NAME", "ROLE", "LAST USED", "STATE"], rows)


@token.command("revoke")
def revoke_token(id_or_name: str) -> None:
    """Stop a token from working, at once."""
    from isthmus.app.accounts import tokens

    with _transaction() as session:
        revoked = tokens.revoke_token(session, id_or_name)
        _record(session, "Revoke token", revoked)
    typer.echo(f"Revoked {revoked.name}.")


@user.command("create")
def create_user(
    name: Annotated[str, typer.Option(help="The name to sign in with.")],
    role: Literal["physician", "admin"] = "physician",
    url: Url = DEFAULT_URL,
) -> None:
    """Add a user, and print a one-time link that sets their password."""
    from isthmus.app.accounts import links, users

    with _transaction() as session:
        created = users.create_user(session, name=name, role=role)
        link = links.reset_link(session, created, url)
        _record(session, "Create user", created)
    _print_link(link)


@user.command("list")
def list_users() -> None:
    """List the users."""
    from isthmus.app.accounts import users

    with _transaction() as session:
        found = users.list_users(session)
    print_table(["ID", "NAME", "ROLE", "STATE"], ([each.id, each.name, each.role, each.state] for each in found))


@user.command("reset")
def reset_user(id_or_name: str, url: Url = DEFAULT_URL) -> None:
    """Let a locked-out or disabled user back in: print a one-time link that sets a new password."""
    from isthmus.app.accounts import links

    with _changing_user(id_or_name, "Reset password") as (session, found):
        link = links.reset_link(session, found, url)
    _print_link(link)


@user.command("role")
def change_role(id_or_name: str, role: Literal["physician", "admin"]) -> None:
    """Give a user another role, at once."""
    from isthmus.app.accounts import users

    with _changing_user(id_or_name, "Change role") as (_, found):
        users.set_role(found, role)
    typer.echo(f"{found.name} has the {role} role.")


@user.command("disable")
def disable_user(id_or_name: str) -> None:
    """Sign a user out, and keep them out."""
    _set_disabled(id_or_name, True)


@user.command("enable")
def enable_user(id_or_name: str) -> None:
    """Let a disabled user sign in as before."""
    _set_disabled(id_or_name, False)


def _set_disabled(id_or_name: str, disabled: bool) -> None:
    from isthmus.app.accounts import users

    with _changing_user(id_or_name, "Disable user" if disabled else "Enable user") as (session, found):
        users.set_disabled(session, found, disabled)
    typer.echo(f"{'Disabled' if disabled else 'Enabled'} {found.name}.")
