"""Whether a case sent now would be served."""

import shutil

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from isthmus.app.database import now
from isthmus.app.jobs.tables import Worker
from isthmus.app.registry.versions import active_bundles
from isthmus.app.service import Service
from isthmus.models.results import NODULE_TASK

MIN_FREE_BYTES = 32 * 2**20


def obstacle(service: Service) -> str | None:
    """What stands in the way, in words that anyone may read."""
    # First, since a full disk also keeps workers from renewing their leases.
    if shutil.disk_usage(service.storage.root).free < MIN_FREE_BYTES:
        return "The disk is full."
    try:
        with service.database.read() as session:
            worker = session.scalar(select(Worker.name).where(Worker.lane == "quick", Worker.lease_until > now()))
        has_model = NODULE_TASK in active_bundles(service)
    except SQLAlchemyError:
        return "The database cannot be reached."
    if not has_model:
        return "No ultrasound model is active."
    if service.dispatcher.messages_waiting("quick") is None:
        return "The broker cannot be reached."
    if not worker:
        return "No worker is ready."
    return None
