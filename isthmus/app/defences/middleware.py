"""Puts the defences around the application, outside the guard."""

from fastapi import FastAPI
from starlette.middleware.errors import ServerErrorMiddleware

from isthmus.app.defences.network import NetworkChecks
from isthmus.app.defences.rates import Rates
from isthmus.app.pages.headers import SecurityHeaders


def install(app: FastAPI) -> None:
    settings = app.state.service.settings
    app.state.rates = Rates(settings)  # The guard counts, since only it knows the caller.
    # Starlette's own is outermost, so its replies would get neither the headers nor a line in the log.
    app.add_middleware(ServerErrorMiddleware, handler=app.exception_handlers[Exception])
    app.add_middleware(NetworkChecks, settings=settings)
    app.add_middleware(SecurityHeaders)
