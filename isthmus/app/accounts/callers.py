"""Whoever makes a request, and what their role allows."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from isthmus.app.problems import Problem

Role = Literal["client", "physician", "admin", "monitor"]
ROLES: tuple[Role, ...] = get_args(Role)
# Metrics count everyone's cases, so they are not for a client.
_INCLUDED: dict[Role, tuple[Role, ...]] = {
    "monitor": ("monitor",),
    "client": ("client",),
    "physician": ("client", "physician"),
    "admin": ROLES,
}


@dataclass(frozen=True, kw_only=True)
class Caller:
    """A signed-in user or a token. Ids are unique over both."""

    id: str
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return role in _INCLUDED[self.role]

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Problem(403, f"This needs the {role} role, and yours is {self.role}.")


# The guard has checked the token already; this only names the scheme in the OpenAPI document.
_bearer = HTTPBearer(auto_error=False, description="A token from `isthmus token create`")


async def _current_caller(request: Request, _: Annotated[object, Depends(_bearer)]) -> Caller:
    return request.state.caller


CurrentCaller = Annotated[Caller, Depends(_current_caller)]
