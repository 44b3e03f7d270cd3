"""Who the caller is and, for admins, the users and tokens."""

from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from isthmus.app.accounts import links, tokens, users
from isthmus.app.accounts.callers import Caller, CurrentCaller, Role
from isthmus.app.accounts.tables import MAX_NAME_LENGTH, User
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1", tags=["Accounts"], max_body_size=4096)


class _New(BaseModel, extra="forbid"):
    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)


class NewUser(_New):
    role: users.UserRole = "physician"


class NewToken(_New):
    role: Role = "client"


class UserChange(BaseModel, extra="forbid"):
    role: users.UserRole | None = None
    disabled: bool | None = Field(None, description="Disabling ends the user's sessions at once")


class _AccountView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    role: Role
    created_at: datetime


class UserView(_AccountView):
    disabled: bool
    state: str = Field(description="active, no password yet, single sign-on or disabled")


class UserWithLink(UserView):
    link: str = Field(description=f"Sets the password. It works once, within {links.LINK_HOURS} hours")


class TokenView(_AccountView):
    last_used_at: datetime | None
    revoked_at: datetime | None


class TokenWithSecret(TokenView):
    secret: str = Field(description="Send it as `Authorization: Bearer`. It cannot be had again")


@router.get("/me")
async def get_caller(caller: CurrentCaller) -> Caller:
    """A cheap way to check a token."""
    return caller


@router.get("/admin/users")
def list_users(service: CurrentService, caller: CurrentCaller) -> list[UserView]:
    with service.database.read() as session:
        return [UserView.model_validate(user) for user in users.list_users(session)]


@router.post("/admin/users", status_code=201)
def add_user(request: Request, service: CurrentService, caller: CurrentCaller, new: NewUser) -> UserWithLink:
    with service.database.write() as session:
        user = users.create_user(session, name=new.name, role=new.role)
        request.state.account_id = user.id
        return _with_link(user, links.reset_link(session, user, links.base_url_of(request)))


@router.patch("/admin/users/{user_id}")
def change_user(service: CurrentService, caller: CurrentCaller, user_id: str, change: UserChange) -> UserView:
    with service.database.write() as session:
        user = users.require_other_user(session, caller, user_id)
        if change.role:
            users.set_role(user, change.role)
        if change.disabled is not None:
            users.set_disabled(session, user, change.disabled)
    return UserView.model_validate(user)


@router.post("/admin/users/{user_id}/reset")
def reset_password(request: Request, service: CurrentService, caller: CurrentCaller, user_id: str) -> UserWithLink:
    """The present password and sessions stop working at once. A disabled user is enabled."""
    with service.database.write() as session:
        user = users.require_other_user(session, caller, user_id)
        return _with_link(user, links.reset_link(session, user, links.base_url_of(request)))


@router.get("/admin/tokens")
def list_tokens(service: CurrentService, caller: CurrentCaller) -> list[TokenView]:
    with service.database.read() as session:
        return [TokenView.model_validate(token) for token in tokens.list_tokens(session)]


@router.post("/admin/tokens", status_code=201)
def add_token(request: Request, service: CurrentService, caller: CurrentCaller, new: NewToken) -> TokenWithSecret:
    with service.database.write() as session:
        token, secret = tokens.issue_token(session, name=new.name, role=new.role)
    request.state.account_id = token.id
    return TokenWithSecret(**dict(TokenView.model_validate(token)), secret=secret)


@router.delete("/admin/tokens/{token_id}", status_code=204)
def revoke_token(service: CurrentService, caller: CurrentCaller, token_id: str) -> None:
    with service.database.write() as session:
        tokens.revoke_token(session, token_id)


def _with_link(user: User, link: str) -> UserWithLink:
    return UserWithLink(**dict(UserView.model_validate(user)), link=link)
