"""A data set's rows from the site's own cases that have an outcome."""

import os
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.cases.queueing import last_options
from isthmus.app.cases.tables import Case, Input
from isthmus.app.datasets.erasure import patient_key
from isthmus.app.datasets.storing import Material
from isthmus.app.datasets.tables import DatasetRow
from isthmus.app.nodules.tables import View
from isthmus.app.outcomes.proofs import Proof, SiteOutcomes
from isthmus.app.patients.ages import patient_for_models
from isthmus.app.site import Site
from isthmus.models.inputs.labs.values import LABS, Labs
from isthmus.models.inputs.mri.marks import mark_among
from isthmus.models.inputs.mri.selection import select_series
from isthmus.models.inputs.scanners import scanner_of
from isthmus.models.inputs.source import MRI, SLIDE, NamedFile, UnreadableError
from isthmus.models.inputs.table import Row, Table
from isthmus.models.modalities.mri_result import MriOptions
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.training.curation.checking import Entry
from isthmus.models.training.curation.samples import PIXEL_SIZE_COLUMN, Cells, labs_cells, write_exam
from isthmus.models.training.dataset import BOX_COLUMNS, About, DatasetError, Listing
from isthmus.models.training.listing import SPLITS, Files
from isthmus.models.training.run import Report

ADULT_YEARS = 18
BIOPSIED = "Outcomes exist mostly for nodules that were biopsied, so these are more suspicious than the site's usual."
UNFILED = "Some cases are filed under no patient, so two exams of one person may stand on both sides of the split."


def _labs(case: Case) -> Cells:
    labs = Labs.model_validate(case.labs or {})
    return labs_cells(labs.model_copy(update={"age_years": patient_for_models(case).age_years}))


def _box(session: Session, proof: Proof) -> Cells:
    """Training reads a loop's first frame. A physician has accepted the box, but mostly the finder drew it."""
    views = session.scalars(select(View).filter_by(nodule_id=proof.nodule_id, input_id=proof.input_id))
    box = next((mark["box"] for view in views for mark in view.marks if mark["frame"] == 0), None)
    return dict(zip(BOX_COLUMNS, map(str, box), strict=True)) | {"boxby": "model"} if box else {}


def _marked_exam(files: list[NamedFile], options: MriOptions, folder: Path) -> Cells:
    from isthmus.models.inputs.mri.exam import read_exam  # Loads pydicom.

    exam = read_exam(files)
    selection = select_series(exam, t2=options.t2, dwi=options.dwi)
    if not (mark := options.mark or mark_among(exam)):
        raise UnreadableError("Its nodule is not marked.")
    written = write_exam(selection, mark.placed(exam, selection.shown), folder)
    return {key: f"{folder.name}/{name}" for key, name in written.items()} | {"scanner": scanner_of(files) or ""}


def _cells(site: Site, session: Session, case: Case, proof: Proof, task: str, folder: Path) -> Cells:
    """The row's input. Its files go into the new `folder`."""
    kind, stored = TASKS[task].kind, session.get_one(Input, proof.input_id)
    if kind == LABS:
        return _labs(case)
    folder.mkdir()
    home, options = site.storage.case_folder(case.id), last_options(session, stored)
    files = [NamedFile(name=each["name"], path=home / each["stored"]) for each in stored.files]
    if kind == MRI:
        return _marked_exam(files, MriOptions.model_validate(options, extra="ignore"), folder)
    if not files:
        raise UnreadableError("It has no file.")
    for file in files:
        os.link(file.path, folder / file.path.name)
    cells = {"file": folder.name if len(files) > 1 else f"{folder.name}/{files[0].path.name}"}
    if kind != SLIDE:
        return cells | _box(session, proof)
    cells[PIXEL_SIZE_COLUMN] = str(options.get("microns_per_pixel") or "")
    return cells | (_labs(case) if task == "fusion" else {})


def _earlier_splits(session: Session) -> dict[str, str]:
    """By case and by patient. Who was trained on once must never be tested on, so the first split wins."""
    rows = select(DatasetRow.case_id, DatasetRow.patient_key, DatasetRow.split).distinct()
    found = session.execute(rows.where(DatasetRow.case_id.is_not(None), DatasetRow.split.is_not(None))).all()
    found = sorted(found, key=lambda row: SPLITS.index(row.split), reverse=True)
    return {key: row.split for row in found for key in (row.case_id, row.patient_key) if key}


def from_cases(site: Site, name: str, task: str, scratch: Path, report: Report) -> Material:
    (tree := scratch / "cases").mkdir()
    with site.database.read() as session:
        proofs, earlier = list(SiteOutcomes(session).proofs_for(task)), _earlier_splits(session)
    if not proofs:
        raise DatasetError(f"No case has both an outcome and an input for {TASKS[task].title.lower()}.")
    entries, unfiled = [], False
    for line, proof in enumerate(proofs, start=1):
        with site.database.read() as session:
            if not (case := session.get(Case, proof.case_id)):
                continue
            patient, age = case.patient_id or case.id, patient_for_models(case).age_years
            split = earlier.get(case.id) or earlier.get(str(patient_key(patient)))
            given = {"label": proof.label, "patient": patient, "split": split}
            unfiled |= not case.patient_id
            problem = "The patient is a child." if age is not None and age < ADULT_YEARS else proof.problem
            entry = Entry(row=Row(line, {}), verdict="unproven", note=problem)
            try:
                given |= {} if problem else _cells(site, session, case, proof, task, tree / str(line))
            except UnreadableError as error:
                entry.verdict, entry.note = "unreadable", str(error)
        entry.row = Row(line, {key: cell for key, cell in given.items() if cell})
        entries.append(entry)
        report("gather the cases", line / len(proofs), None)
    rows = [each.row for each in entries if not each.note]
    table = Table({key: key for row in rows for key in row.cells}, rows, separator=",")
    about = About(limits=[BIOPSIED, *[UNFILED] * unfiled])
    return Material(
        listing=Listing(name, about, table, Files(tree)),
        kind=TASKS[task].kind,
        splitting="extend",
        left_out=[each for each in entries if each.note],
        case_by_line={line: proof.case_id for line, proof in enumerate(proofs, start=1)},
    )
