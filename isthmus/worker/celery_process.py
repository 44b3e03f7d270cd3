"""A Celery worker for one lane. Each of its forked processes has a runner of its own."""

import logging
import os
import socket
import threading
import uuid
from contextlib import suppress

from celery import signals
from redis import RedisError

from isthmus.app.jobs.tables import CHORE_LANES, Lane
from isthmus.app.problems import SetupError
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from isthmus.models.training.catalogue import NEEDS_TORCH, can_train
from isthmus.worker.broker import ENDED_CHANNEL, TASK, connect_redis, create_celery, queue_of
from isthmus.worker.lanes import LaneRunner, excuse_lane, recover_lane, runner_for, set_priority

log = logging.getLogger(__name__)


def work(settings: Settings, lane: Lane, processes: int) -> int:
    """Returns the exit status once the worker has been told to stop."""
    if lane == "training" and not can_train():
        raise SetupError(NEEDS_TORCH)
    set_priority(lane)
    celery = create_celery(settings)
    # The sweeper replaces lost messages, so Redis need not track them. If it does, Celery 5.7 acknowledges a job that
    # ended during an outage on the closed connection, and dies of the error.
    celery.conf.broker_transport_options = {"ack_emulation": False}
    name_prefix = f"{socket.gethostname()}:{uuid.uuid4().hex[:8]}:"
    runner: LaneRunner | None = None

    @signals.setup_logging.connect(weak=False)
    def keep_our_logging(**_: object) -> None:
        """Celery leaves logging alone when this signal has a receiver."""

    @signals.worker_process_init.connect(weak=False)
    def start_runner(**_: object) -> None:
        nonlocal runner
        redis = connect_redis(settings)

        def tell_servers(case_id: str) -> None:
            with suppress(RedisError):  # A waiting request also looks for itself.
                redis.publish(ENDED_CHANNEL, case_id)

        name = f"{name_prefix}{os.getpid()}:"
        runner = runner_for(Site.connect(settings), lane, name, tell_servers, side_by_side=processes)
        runner.prepare()

    @signals.worker_process_shutdown.connect(weak=False)
    def sign_off(**_: object) -> None:
        if runner and lane in CHORE_LANES:
            runner.stop()

    @celery.task(name=TASK)
    def run_next() -> None:
        assert runner
        try:
            runner.run_next()
        except Exception:  # Celery would log its message.
            log.exception("No job could be run.")

    @signals.worker_shutting_down.connect(weak=False)
    def excuse_jobs(**_: object) -> None:
        # Celery lets running jobs end, but may be killed first. A signal handler is no place for SQL.
        threading.Thread(target=excuse_lane, args=[Site.connect(settings), lane, name_prefix]).start()

    worker = celery.Worker(
        hostname=f"{lane}@{name_prefix}",
        queues=[queue_of(lane)],
        concurrency=processes,
        pool="prefork",
        max_tasks_per_child=1 if lane in CHORE_LANES else None,  # A chore's memory goes back with its process.
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    log.info("Taking %s jobs in %d processes.", lane, processes)
    worker.start()
    recover_lane(Site.connect(settings), lane, name_prefix, strike=False)
    return worker.exitcode or 0
