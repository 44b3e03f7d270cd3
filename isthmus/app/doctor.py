"""Examines an installation and changes nothing, so it also works on one that will not start."""

import ctypes.util
import importlib.util
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlalchemy import select

from isthmus.app import schema
from isthmus.app.backups.files import SET_ASIDE
from isthmus.app.database import now
from isthmus.app.health import MIN_FREE_BYTES
from isthmus.app.installation import explaining_database_errors, explaining_file_errors, require_installed
from isthmus.app.inventory import missing_files, stray_files
from isthmus.app.jobs.tables import LANES, Worker
from isthmus.app.problems import SetupError
from isthmus.app.registry.tables import ModelVersion
from isthmus.app.site import Site
from isthmus.models.bundle import Bundle, BundleError
from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import best_device, load_model

LOW_FREE_BYTES = 20 * 10**9  # The largest upload would still fit.

Status = Literal["ok", "warning", "failed", "skipped"]
Verdict = tuple[Status, str]


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str


def examine(site: Site, check_broker: Callable[[], Verdict], *, thorough: bool) -> Iterator[Finding]:
    """`thorough` also reads the whole of a SQLite database, and looks for every stored file."""
    database = _finding("database", partial(_database, site, thorough=thorough))
    yield database
    yield _finding("broker", check_broker)
    yield _finding("disk", partial(_disk, site))
    needing_rows = {"models": _models, "workers": _workers} | ({"files": _files} if thorough else {})
    for name, check in needing_rows.items():
        if database.status == "ok":
            yield _finding(name, partial(check, site))
        else:
            yield Finding(name, "skipped", "This needs the database.")
    yield _finding("gpu", _gpu)


def _finding(name: str, check: Callable[[], Verdict]) -> Finding:
    try:
        with explaining_database_errors(), explaining_file_errors("A file cannot be used"):
            return Finding(name, *check())
    except SetupError as error:
        return Finding(name, "failed", str(error))


def _database(site: Site, *, thorough: bool) -> Verdict:
    if not site.settings.database_url and not any(site.storage.root.glob("*")):
        return "warning", f"Nothing is installed in {site.storage.root} yet. `isthmus serve` sets it up."
    if require_installed(site) != schema.revisions()[-1]:
        return "warning", "It is of an older release, and the next start migrates it. Make a backup first."
    with site.database.snapshot() as connection:
        release = ".".join(map(str, connection.dialect.server_version_info or ()))
        if site.database.is_sqlite:
            if thorough and connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                return "failed", "The SQLite file is damaged. Restore a backup."
        elif connection.exec_driver_sql("SELECT pg_is_in_recovery()").scalar():
            return "failed", "This PostgreSQL server is a standby, so it takes no writes."
        elif (
            "off"
            in connection.exec_driver_sql(
                "SELECT current_setting('fsync'), current_setting('synchronous_commit')"
            ).one()
        ):
            return "failed", "A crash would lose acknowledged cases. Turn on fsync and synchronous_commit."
    return "ok", f"{'SQLite' if site.database.is_sqlite else 'PostgreSQL'} {release}, with this release's schema."


def _disk(site: Site) -> Verdict:
    root = site.storage.root
    folder = next(path for path in (root, *root.parents) if path.exists())
    ours = [folder, site.storage.incoming, site.storage.cases, site.storage.models, site.storage.sqlite_file]
    if closed := [path for path in ours if path.exists() and not os.access(path, os.R_OK | os.W_OK)]:
        return "failed", f"This user cannot write to {closed[0]}."
    usage, system = shutil.disk_usage(folder), os.statvfs(folder)
    room = f"{usage.free / 1e9:,.1f} of {usage.total / 1e9:,.1f} GB are free"
    if usage.free < MIN_FREE_BYTES:
        return "failed", f"The disk is full: {room}."
    if system.f_files and not system.f_favail:
        return "failed", "The disk has no inodes left, so it takes no further file."
    if usage.free < LOW_FREE_BYTES:
        return "warning", f"Only {room}."
    if aside := sorted(root.glob(f"{SET_ASIDE}*")):
        return "warning", f"{room}. {aside[0]} holds the patient data that a restore replaced; delete it when you can."
    return "ok", f"{room}."


def _models(site: Site) -> Verdict:
    """Every version is checked, since old results show their own model's evidence. The active ones are loaded."""
    with site.database.read() as session:
        versions = session.scalars(select(ModelVersion).order_by(ModelVersion.version)).all()
    for row in versions:
        try:
            bundle = Bundle.open(site.storage.models / row.checksum).verify()
            if bundle.checksum != row.checksum:
                raise BundleError("Its folder holds another bundle.")
            if row.active:
                load_model(bundle, threads=1)
        except BundleError as error:
            return "failed", f"{row.version}: {error} Restore models/{row.checksum} from a backup."
        except Exception as error:  # The runtimes have no common error.
            return "failed", f"{row.version} does not load on this machine: {error}"
    if not any(row.active and row.task == NODULE_TASK for row in versions):
        return "failed", "No ultrasound model is active. See `isthmus models list`."
    return "ok", f"Active, intact and loadable: {', '.join(row.version for row in versions if row.active)}."


def _workers(site: Site) -> Verdict:
    with site.database.read() as session:
        lanes: Counter[str] = Counter(session.scalars(select(Worker.lane).where(Worker.lease_until > now())))
    # The server starts its other workers only when there is work for them. A site need not train.
    if idle := [lane for lane in ((*LANES, "chores") if site.settings.broker_url else ["quick"]) if not lanes[lane]]:
        return "warning", f"No worker is running for these lanes: {', '.join(idle)}."
    return "ok", f"Running: {', '.join(f'{count} {lane}' for lane, count in sorted(lanes.items()))}."


def _files(site: Site) -> Verdict:
    with site.database.engine.connect() as connection:
        if missing := list(missing_files(connection, site.storage)):
            return "failed", f"{len(missing):,} uploaded files are missing, such as {missing[0]}."
        if strays := list(stray_files(connection, site.storage)):
            return "warning", f"{len(strays):,} belong to no row, or to a case arriving now, such as {strays[0]}."
    return "ok", "Every uploaded file is there, and none is stray."


def _gpu() -> Verdict:
    if best_device() == "cuda":
        # By name, so that no import path leads from the web process to torch.
        return "ok", f"Models run on {importlib.import_module('torch').cuda.get_device_name()}."
    if not ctypes.util.find_library("cuda"):
        return "ok", "There is no NVIDIA driver, so models run on the CPU."
    if not importlib.util.find_spec("torch"):
        return "warning", "There is an NVIDIA driver but no torch, so models run on the CPU. Install the extra `gpu`."
    return "warning", "There is an NVIDIA driver, but torch finds no device, so models run on the CPU."
