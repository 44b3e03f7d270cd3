"""Make cases and jobs: cheap checks first, then durable files, and one short transaction last."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from pydantic import JsonValue
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.queueing import queue_again
from isthmus.app.cases.reading import require_input
from isthmus.app.cases.tables import Case, Input
from isthmus.app.cases.uploads import Upload
from isthmus.app.labs.sources import settle_labs
from isthmus.app.patients.arrival import admit, identity_in
from isthmus.app.patients.register import open_register, stored
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.storage import flush, flush_folder, remove
from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.intake import gather_sources
from isthmus.models.inputs.labs.values import LABS
from isthmus.models.inputs.source import Source
from isthmus.models.simulation.ultrasound import sample_picture


def create_case(service: Service, caller: Caller, upload: Upload, *, idempotency_key: str | None = None) -> str:
    """The id of the new case, which is durable by now, or of the one that this key made before."""
    upload.end_file()
    if not (upload.files or upload.labs):
        raise Problem(
            422, "The upload holds no file and no lab value. Send them in the form fields `files` and `labs`."
        )
    if earlier := _earlier_case(service, caller, upload, idempotency_key):
        return earlier
    try:
        _store(service, caller, upload, idempotency_key=idempotency_key, simulated=False)
    except IntegrityError:
        # A retry that overlapped this request got there first.
        if not (earlier := _earlier_case(service, caller, upload, idempotency_key)):
            raise
        remove(service.storage.case_folder(upload.case_id))
        upload.unsettled = False
        return earlier
    return upload.case_id


def create_sample_case(service: Service, caller: Caller) -> str:
    """A simulated frame for the real model. Outside a demo this is the only way to a job that skips the gate."""
    with closing(Upload(service)) as upload:
        upload.begin_file("Simulated sample.png")
        upload.write(sample_picture())
        upload.end_file()
        _store(service, caller, upload, idempotency_key=None, simulated=True)
    return upload.case_id


def create_simulated_case(service: Service, caller: Caller, upload: Upload, *, idempotency_key: str) -> str:
    """One of the demo's own cases. No door leads here, so what a visitor uploads still meets the gate."""
    if not service.is_demo:
        raise Problem(409, "Only a demo installation holds simulated patients.")
    upload.end_file()
    _store(service, caller, upload, idempotency_key=idempotency_key, simulated=True)
    return upload.case_id


def rerun_input(
    service: Service, caller: Caller, case_id: str, input_id: int, options: Mapping[str, JsonValue]
) -> None:
    """Analyse an input again with the active models. The new result becomes current; the old one is kept.

    The options of its last run carry over, except those that `options` replaces or, with None, removes.
    """
    with service.database.write() as session:
        case = case_to_change(session, caller, case_id)
        lane = queue_again(session, case, require_input(session, case_id, input_id), options)
    service.dispatcher.announce(lane, 1)


def _earlier_case(service: Service, caller: Caller, upload: Upload, idempotency_key: str | None) -> str | None:
    if idempotency_key is None:
        return None
    with service.database.read() as session:
        case = session.scalar(select(Case).where(Case.owner_id == caller.id, Case.idempotency_key == idempotency_key))
    if case and case.upload_sha256 != upload.fingerprint():
        raise Problem(422, "This Idempotency-Key was used for another upload. Give each case a key of its own.")
    return case.id if case else None


def _store(service: Service, caller: Caller, upload: Upload, *, idempotency_key: str | None, simulated: bool) -> None:
    case_id = upload.case_id
    sources, labs = settle_labs(gather_sources(upload.files, upload.scratch), upload.labs, upload.labs_name)
    if not sources:
        raise Problem(422, "The upload holds nothing to analyse. Send pictures, DICOM files or a zip of them.")
    case = Case(
        id=case_id,
        owner_id=caller.id,
        owner_name=caller.name,
        idempotency_key=idempotency_key,
        upload_sha256=upload.fingerprint(),
        simulated=simulated,
        labs=labs and labs.model_dump(mode="json"),
    )
    paths = dict.fromkeys(file.path for source in sources for file in source.files)
    stored_names = {path: f"input-{number}" for number, path in enumerate(paths)}
    inputs = [input_for(each, identity_in(each, labs), _digests(each, upload), stored_names) for each in sources]

    upload.unsettled = True
    _keep_files(service.storage.case_folder(case_id), stored_names)
    with open_register(service) as register:
        admit(register, case, inputs, upload.identity)
    upload.unsettled = False


def _digests(source: Source, upload: Upload) -> list[str]:
    if source.kind == LABS and upload.labs:
        return [upload.labs.digest()]
    return [upload.digest_of(file.path) for file in source.files]


def input_for(source: Source, identity: Identity, digests: Sequence[str], stored_names: Mapping[Path, str]) -> Input:
    """It has no case and no position yet."""
    return Input(
        name=_storable(source.name),
        kind=source.kind,
        problem=source.problem and _storable(source.problem),
        files=[{"name": _storable(file.name), "stored": stored_names[file.path]} for file in source.files],
        sha256=digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest(),
        identity=stored(identity),
    )


def _storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def _keep_files(folder: Path, stored_names: Mapping[Path, str]) -> None:
    if not folder.parent.exists():
        folder.parent.mkdir(exist_ok=True)
        flush([folder.parent.parent])
    folder.mkdir()
    for path, name in stored_names.items():
        path.rename(folder / name)
    flush_folder(folder)
