"""The one table of who may call what. A path that it does not list is for admins only."""

from typing import NamedTuple

from isthmus.app.accounts.callers import Role

ANYONE = None
READING_METHODS = ("GET", "HEAD")


class Access(NamedTuple):
    """The least role that may read, and the least that may use any other method."""

    read: Role | None = "admin"
    write: Role | None = "admin"


# A line covers its path and all below it, and the longest line that fits decides. "/" covers itself alone.
POLICY = {
    "/healthz": Access(read=ANYONE),
    "/static": Access(read=ANYONE),
    "/docs": Access(read=ANYONE),
    "/openapi.json": Access(read=ANYONE),
    "/sign-in": Access(read=ANYONE, write=ANYONE),
    "/welcome": Access(read=ANYONE, write=ANYONE),
    "/api/v1/cases": Access(read="client", write="client"),
    "/api/v1/labs": Access(write="client"),
    "/api/v1/reference-ranges": Access(read="client"),
    "/api/v1/exams": Access(read="client", write="physician"),
    "/api/v1/guidelines": Access(write="client"),
    "/api/v1/worklist": Access(read="physician", write="physician"),
    "/api/v1/patients": Access(read="physician", write="physician"),
    "/api/v1/follow-ups": Access(read="physician", write="physician"),
    "/api/v1/own-read-first": Access(read="client"),
    "/api/v1/models": Access(read="client"),
    "/api/v1/prevalence": Access(read="client"),
    "/api/v1/me": Access(read="client"),
    "/api/v1/studies": Access(read="client", write="client"),
    "/metrics": Access(read="monitor"),
    "/dicomweb": Access(write="client"),
    "/": Access(read="physician"),
    "/account": Access(read="physician", write="physician"),
    "/cases": Access(read="physician", write="physician"),
    "/labs": Access(read="physician", write="physician"),
    "/search": Access(write="physician"),
    "/patients": Access(read="physician", write="physician"),
    "/follow-ups": Access(read="physician", write="physician"),
    "/models": Access(read="physician"),
}


def least_role(method: str, path: str) -> Role | None:
    fitting = [line for line in POLICY if path == line or (line != "/" and path.startswith(f"{line}/"))]
    access = POLICY[max(fitting, key=len)] if fitting else Access()
    return access.read if method in READING_METHODS else access.write
