"""The set-up for several machines: Celery over Redis, with one queue for each lane."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from celery import Celery
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from isthmus.app.jobs.tables import Lane
from isthmus.app.problems import SetupError
from isthmus.app.settings import Settings

TASK = "isthmus.run_next"
ENDED_CHANNEL = "isthmus.job-ended"
TIMEOUT_SECONDS = 2

log = logging.getLogger(__name__)


def queue_of(lane: Lane) -> str:
    return f"isthmus.{lane}"


def _url(settings: Settings) -> str:
    if not settings.broker_url:
        raise SetupError("A separate worker needs ISTHMUS_BROKER_URL. Without it, `isthmus serve` runs its own.")
    return settings.broker_url.get_secret_value()


def connect_redis(settings: Settings) -> Redis:
    return Redis.from_url(
        _url(settings),
        decode_responses=True,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 1),
    )


def create_celery(settings: Settings) -> Celery:
    celery = Celery("isthmus", broker=_url(settings), set_as_current=False)
    celery.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_ignore_result=True,
        task_publish_retry=False,
        # Together these two keep a busy worker from holding a message that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=300,  # A new process loads its models first.
    )
    return celery


class CeleryDispatcher:
    def __init__(self, settings: Settings) -> None:
        self._celery = create_celery(settings)
        self._celery.conf.broker_transport_options = {
            "max_retries": 0,
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
        }
        self._redis = connect_redis(settings)
        # No upload waits for the broker.
        self._sender = ThreadPoolExecutor(1, thread_name_prefix="announcer")
        self._stopped = threading.Event()

    def start(self, on_job_end: Callable[[str], None]) -> None:
        threading.Thread(target=self._listen, args=[on_job_end], name="job-ends", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._sender.shutdown(cancel_futures=True)

    def announce(self, lane: Lane, jobs: int) -> None:
        self._sender.submit(self._send, lane, jobs)

    def messages_waiting(self, lane: Lane) -> int | None:
        try:
            return cast(int, self._redis.llen(queue_of(lane)))  # Celery keeps a queue as a list of that name.
        except RedisError:
            return None

    def _send(self, lane: Lane, jobs: int) -> None:
        try:
            for _ in range(jobs):
                self._celery.send_task(TASK, queue=queue_of(lane), ignore_result=True)
        except Exception as error:
            log.warning("The broker took no message (%s); the sweeper will send it.", type(error).__name__)

    def _listen(self, on_job_end: Callable[[str], None]) -> None:
        while not self._stopped.is_set():
            try:
                with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    subscription.subscribe(ENDED_CHANNEL)
                    while not self._stopped.is_set():
                        if message := subscription.get_message(timeout=1):
                            on_job_end(message["data"])
            except RedisError:
                self._stopped.wait(1)
