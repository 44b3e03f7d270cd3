"""Bearer tokens, for programs."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller, Role
from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.hashing import digest, new_secret
from isthmus.app.accounts.names import tidy_name
from isthmus.app.accounts.tables import Token
from isthmus.app.database import Database, now
from isthmus.app.problems import Problem

# Lets a secret scanner recognise a leaked token.
PREFIX = "isthmus_"
# Noting every use would make each read a write.
USE_NOTED_EVERY = timedelta(minutes=5)

# Built once, since building a statement takes longer than running it.
_LIVE_TOKEN = select(Token).where(Token.digest == bindparam("digest"), Token.revoked_at.is_(None))


def issue_token(session: Session, *, name: str, role: Role) -> tuple[Token, str]:
    """With its secret, which cannot be had again."""
    secret = PREFIX + new_secret()
    session.add(token := Token(name=tidy_name(name), role=role, digest=digest(secret)))
    session.flush()
    return token, secret


def create_token(session: Session, *, name: str, role: Role) -> str:
    """The secret alone."""
    return issue_token(session, name=name, role=role)[1]


def list_tokens(session: Session) -> Sequence[Token]:
    return session.scalars(select(Token).order_by(Token.revoked_at.is_not(None), Token.created_at)).all()


def revoke_token(session: Session, id_or_name: str) -> Token:
    live = [token for token in list_tokens(session) if not token.revoked_at]
    match [token for token in live if id_or_name in (token.id, token.name)]:
        case [token]:
            token.revoked_at = now()
            return token
        case []:
            raise Problem(404, "No token in use has this id or name.")
        case several:
            raise AccountError(f"{len(several)} tokens have this name. Give the id of one.")


def caller_of_token(database: Database, secret: str) -> Caller | None:
    with database.read() as session:
        token = session.scalar(_LIVE_TOKEN, {"digest": digest(secret)})
    if token is None:
        return None
    if token.last_used_at is None or now() - token.last_used_at > USE_NOTED_EVERY:
        with database.write() as session:
            session.execute(update(Token).filter_by(id=token.id).values(last_used_at=now()))
    return token.caller
