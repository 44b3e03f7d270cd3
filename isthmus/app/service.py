"""A site that is being served, as routes see it."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from isthmus.app.cases.waiting import Waiters
from isthmus.app.jobs.dispatch import Dispatcher
from isthmus.app.site import Site


@dataclass(frozen=True)
class Service(Site):
    dispatcher: Dispatcher
    waiters: Waiters = field(default_factory=Waiters)


async def _current_service(request: Request) -> Service:
    return request.app.state.service


CurrentService = Annotated[Service, Depends(_current_service)]
