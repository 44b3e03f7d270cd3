"""Users whom the single sign-on provider vouches for. Each sign-in brings their name and role up to date."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from isthmus.app.accounts.hashing import digest
from isthmus.app.accounts.tables import MAX_NAME_LENGTH, User
from isthmus.app.accounts.users import UserRole, withdraw_secrets
from isthmus.app.problems import Problem
from isthmus.app.settings import Settings
from isthmus.app.site import Site

NAME_CLAIMS = ("name", "preferred_username", "email", "sub")


def claimed_values(claims: Mapping[str, Any], name: str) -> list[str]:
    """Dots in the name lead into nested claims, unless a claim has that very name."""
    found: Any = claims
    for key in [name] if name in claims else name.split("."):
        found = found.get(key) if isinstance(found, Mapping) else None
    return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]


def role_for(claims: Mapping[str, Any], settings: Settings) -> UserRole | None:
    roles = {settings.oidc_roles.get(value) for value in claimed_values(claims, settings.oidc_role_claim)}
    return "admin" if "admin" in roles else "physician" if "physician" in roles else None


def provided_user(site: Site, claims: Mapping[str, Any]) -> User:
    """A person is their issuer and subject. No name or address ever joins them to an account with a password."""
    issuer, subject, role = claims["iss"], claims["sub"], role_for(claims, site.settings)
    key = digest(f"{issuer}\n{subject}")  # No name holds a line break.
    with site.database.write() as session:
        user = session.scalar(select(User).filter_by(name_key=key))
        if role:
            session.add(user := user or User(name_key=key, issuer=issuer, subject=subject))
            user.name, user.role = _name_in(claims), role
        elif user:
            withdraw_secrets(session, user)
    if not (user and role):
        raise Problem(403, "You are in no group that may use Isthmus. Ask your administrator.")
    if user.disabled:
        raise Problem(403, "Your account in Isthmus is disabled. Ask an admin to enable it.")
    return user


def _name_in(claims: Mapping[str, Any]) -> str:
    """It signs reports, so the full name comes first."""
    names = (" ".join(value.split()) for claim in NAME_CLAIMS for value in claimed_values(claims, claim))
    return "".join(filter(str.isprintable, next(filter(None, names), "Unnamed")))[:MAX_NAME_LENGTH]
