"""Make cases and jobs: cheap checks first, then durable files, and one short transaction last."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from pydantic import JsonValue, ValidationError
from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case, Input
from isthmus.app.cases.uploads import Upload
from isthmus.app.jobs.tables import Job, Lane
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.storage import flush, flush_folder, remove
from isthmus.models.analysis import MODALITIES
from isthmus.models.inputs.intake import gather_sources
from isthmus.models.inputs.source import Source
from isthmus.models.request import Options
from isthmus.models.simulation.ultrasound import sample_picture
from isthmus.models.tasks.catalogue import TASKS


def create_case(service: Service, caller: Caller, upload: Upload, *, idempotency_key: str | None = None) -> str:
    """The id of the new case, which is durable by now, or of the one that this key made before."""
    upload.end_file()
    if not upload.files:
        raise Problem(422, "The upload holds no file. Send each file in a form field called `files`.")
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
    """A simulated frame for the real model. This is the only way to a job that skips the gate."""
    with closing(Upload(service)) as upload:
        upload.begin_file("Simulated sample.png")
        upload.write(sample_picture())
        upload.end_file()
        _store(service, caller, upload, idempotency_key=None, simulated=True)
    return upload.case_id


def rerun_input(
    service: Service, caller: Caller, case_id: str, input_id: int, options: Mapping[str, JsonValue]
) -> None:
    """Analyse an input again with the active models. The new result becomes current; the old one is kept.

    The options of its last run carry over, except those that `options` replaces or, with None, removes.
    """
    with service.database.write() as session:
        case = require_case(session, caller, case_id)
        stored = session.get(Input, input_id, with_for_update=True)
        if not stored or stored.case_id != case_id:
            raise Problem(404, "The case has no such input.")
        last = session.scalars(select(Job.options).where(Job.input_id == input_id).order_by(Job.id.desc())).first()
        merged = {key: value for key, value in (last or {}).items() if key != "sample"} | dict(options)
        chosen = _checked({key: value for key, value in merged.items() if value is not None}, stored.kind)
        lane = _lane(stored.kind)
        session.add(Job(case_id=case_id, input_id=input_id, lane=lane, options=_options(chosen, case.simulated)))
    service.dispatcher.announce(lane, 1)


def _checked(options: Mapping[str, JsonValue], kind: str | None) -> dict[str, JsonValue]:
    """No modality takes `sample`, so only the sample case can skip the check that a picture shows a thyroid."""
    try:
        parsed = (MODALITIES[kind].options_type if kind else Options).model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise Problem(422, f"This input cannot take the option `{where}`: {first['msg']}.") from None
    on_request = [task.name for task in TASKS.values() if task.on_request and task.kind == kind]
    if not set(parsed.tasks) <= set(on_request):
        raise Problem(422, f"The tasks that can be requested for this input are: {', '.join(on_request) or 'none'}.")
    return parsed.model_dump(mode="json", exclude_unset=True)


def _lane(kind: str | None) -> Lane:
    return "slow" if kind and MODALITIES[kind].slow else "quick"


def _options(chosen: Mapping[str, JsonValue], simulated: bool) -> dict[str, JsonValue]:
    return {**chosen, "sample": True} if simulated else dict(chosen)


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
    case = {
        "id": case_id,
        "owner_id": caller.id,
        "owner_name": caller.name,
        "idempotency_key": idempotency_key,
        "upload_sha256": upload.fingerprint(),
        "simulated": simulated,
        "labs": upload.labs,
    }
    sources = gather_sources(upload.files, upload.scratch)
    if not sources:
        raise Problem(422, "The upload holds nothing to analyse. Send pictures, DICOM files or a zip of them.")
    paths = dict.fromkeys(file.path for source in sources for file in source.files)
    stored_names = {path: f"input-{number}" for number, path in enumerate(paths)}
    inputs = [
        {"case_id": case_id, "position": position, **_describe(source, upload, stored_names)}
        for position, source in enumerate(sources)
    ]
    lanes = [_lane(source.kind) for source in sources]

    upload.unsettled = True
    _keep_files(service.storage.case_folder(case_id), stored_names)
    with service.database.write() as session:
        connection = session.connection()
        connection.execute(insert(Case), case)
        input_ids = dict(connection.execute(insert(Input).returning(Input.position, Input.id), inputs).all())
        jobs = [
            {
                "case_id": case_id,
                "input_id": input_ids[position],
                "lane": lane,
                "options": _options({}, simulated),
            }
            for position, lane in enumerate(lanes)
        ]
        connection.execute(insert(Job), jobs)
    upload.unsettled = False
    for lane, count in Counter(lanes).items():
        service.dispatcher.announce(lane, count)


def _describe(source: Source, upload: Upload, stored_names: Mapping[Path, str]) -> dict[str, object]:
    digests = [upload.digest_of(file.path) for file in source.files]
    return {
        "name": _storable(source.name),
        "kind": source.kind,
        "problem": source.problem and _storable(source.problem),
        "files": [{"name": _storable(file.name), "stored": stored_names[file.path]} for file in source.files],
        "sha256": digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest(),
    }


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
