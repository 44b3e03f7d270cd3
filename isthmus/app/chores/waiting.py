"""A request that waits for a chore."""

from starlette.concurrency import run_in_threadpool

from isthmus.app.api.cases import first_answer
from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.service import Service


async def wait_for(service: Service, chore_id: int, seconds: float) -> ChoreView:
    """The chore once it has ended, or as it stands when the time is up."""

    def if_ended() -> ChoreView | None:
        chore = queue.get(service, chore_id)
        return chore if chore.ended else None

    ended = await first_answer(service, queue.waiting_key(chore_id), seconds, if_ended)
    return ended or await run_in_threadpool(queue.get, service, chore_id)
