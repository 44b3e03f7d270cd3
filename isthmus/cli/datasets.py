"""`isthmus models datasets`. It works on the data directory, whether or not a server is running."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.audit import audit
from isthmus.cli.chores import run_here
from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import AsJson, plain_errors, print_table, printable

if TYPE_CHECKING:
    from isthmus.app.chores.views import ChoreView
    from isthmus.app.site import Site

Dataset = Annotated[str, typer.Argument(help="Its name or id.")]
TestPercent = Annotated[int, typer.Option(help="Of the patients whose split is drawn.")]
Task = Annotated[str, typer.Option(help="nodule, subtype, clinical_risk, mri_malignancy, histology or fusion.")]
ROWS_SHOWN = 50

datasets = typer.Typer(no_args_is_help=True, help="The data sets of this installation.")


def _show(site: Site, dataset_id: int, as_json: bool) -> None:
    from isthmus.app.datasets.views import list_rows, view_dataset

    view = view_dataset(site, dataset_id)
    noted = list_rows(site, dataset_id, noted=True, cursor=0, limit=2**31 - 2 if as_json else ROWS_SHOWN)
    if as_json:
        typer.echo(json.dumps(view.model_dump(mode="json") | {"noted_rows": noted.model_dump(mode="json")["rows"]}))
    else:
        left_out = "".join(f", {rows} {verdict}" for verdict, rows in view.left_out.items())
        typer.echo(f"{view.name} (id {view.id}): {view.state}, {view.rows} rows kept, {view.moved} moved{left_out}")
        counts = view.classes | ({"(patients)": view.patients} if any(view.patients.values()) else {})
        if counts:
            lines = ([printable(name), *map(str, by_split.values())] for name, by_split in counts.items())
            print_table(["Label", *view.patients], lines)
        notes = [f"Line {row.line}{f' ({row.name})' if row.name else ''}: {row.note}" for row in noted.rows]
        for line in [*notes, *["For further rows, add --json."] * bool(noted.next_cursor), *view.warnings]:
            typer.echo(printable(line))
    if view.error:
        typer.echo(f"Error: {printable(view.error)}", err=True)
        raise typer.Exit(1)


def _check(site: Site, job: ChoreView, what: str, as_json: bool) -> None:
    from isthmus.app.datasets.reading import find_dataset
    from isthmus.app.problems import Problem

    audit(site, "changed", what, dataset_id=(dataset_id := job.arguments["dataset_id"]))
    try:
        run_here(site, job)
    except Problem:
        if not find_dataset(site, dataset_id).error:  # Otherwise that says more.
            raise
    _show(site, dataset_id, as_json)


@datasets.command("list")
def list_datasets(as_json: AsJson = False) -> None:
    """List the data sets, newest first."""
    from isthmus.app.datasets import views

    with opened_site() as site:
        found = views.list_datasets(site)
    if as_json:
        typer.echo(json.dumps([each.model_dump(mode="json") for each in found]))
    else:
        lines = ([str(each.id), each.name, each.kind or "", each.state, str(each.rows)] for each in found)
        print_table(["Id", "Name", "Inputs", "State", "Rows"], lines)


@datasets.command("import")
def import_dataset(
    source: Annotated[Path, typer.Argument(help="A folder, a zip or a table of lab values.", exists=True)],
    name: Annotated[str | None, typer.Option(help="[default: the folder's or file's]")] = None,
    redraw: Annotated[bool, typer.Option("--redraw", help="Draw the splits anew, even if it has its own.")] = False,
    test_percent: TestPercent = 30,
    as_json: AsJson = False,
) -> None:
    """Copy a data set into the installation, check its rows and freeze its splits."""
    from isthmus.app.datasets import creation
    from isthmus.app.datasets.plans import ImportPlan, read_plan

    with opened_site() as site:
        typed = {"name": name or source.resolve().stem, "redraw": redraw, "test_percent": test_percent}
        creation.require_free_name(site, (plan := read_plan(ImportPlan, typed)).name)
        with plain_errors(OSError), closing(creation.DatasetUpload(site)) as upload:
            upload.add(source)
            job = creation.import_dataset(site, upload, plan, None)
        _check(site, job, "Import dataset", as_json)


@datasets.command()
def build(
    name: str,
    task: Task = "nodule",
    test_percent: TestPercent = 30,
    as_json: AsJson = False,
) -> None:
    """Make a data set of the site's cases that have an outcome."""
    from isthmus.app.datasets.creation import build_dataset
    from isthmus.app.datasets.plans import BuildPlan, read_plan

    with opened_site() as site:
        plan = read_plan(BuildPlan, {"name": name, "task": task, "test_percent": test_percent})
        _check(site, build_dataset(site, plan, None), "Build dataset", as_json)


@datasets.command()
def show(dataset: Dataset, as_json: AsJson = False) -> None:
    """Show its class counts, and the rows that were left out or moved."""
    from isthmus.app.datasets.reading import find_dataset

    with opened_site() as site:
        _show(site, find_dataset(site, dataset).id, as_json)


@datasets.command()
def delete(dataset: Dataset) -> None:
    """Delete a data set and its files. Models that were trained on it stay."""
    from isthmus.app.datasets.creation import delete_dataset
    from isthmus.app.datasets.reading import find_dataset

    with opened_site() as site:
        delete_dataset(site, dataset_id := find_dataset(site, dataset).id)
        audit(site, "changed", "Delete dataset", dataset_id=dataset_id)


@datasets.command()
def sheets(
    dataset: Dataset, folder: Annotated[Path, typer.Argument(help="A new folder for the sheets.", file_okay=False)]
) -> None:
    """Prepare an export, and write its contact sheets and its table for you to review."""
    from isthmus.app.datasets import exports
    from isthmus.app.datasets.reading import find_dataset

    with opened_site() as site, plain_errors(OSError):
        dataset_id = find_dataset(site, dataset).id
        folder.mkdir(mode=0o700, parents=True)
        run_here(site, exports.start_export(site, dataset_id, None))
        export = exports.view_export(site, dataset_id)
        for sheet in range(1, export.sheets + 1):
            (folder / f"sheet-{sheet:04}.jpg").write_bytes(exports.contact_sheet(site, dataset_id, sheet))
        numbered = [{"number": str(item.number)} | item.cells for item in export.items]
        (folder / "rows.csv").write_text(exports.as_csv(numbered), "utf-8", newline="")
        audit(site, "exported", "Contact sheets", dataset_id=dataset_id)
    for cause, rows in export.skipped.items():
        typer.echo(f"{rows} could not be exported: {printable(cause)}")
    typer.echo(f"{export.notice}\nLook through {folder}, then run `isthmus models datasets export` with")
    typer.echo(f"--reviewed {export.id}")


@datasets.command()
def export(
    dataset: Dataset,
    file: Annotated[Path, typer.Argument(help="The new zip.", dir_okay=False)],
    reviewed: Annotated[int, typer.Option(help="The number that `sheets` printed for the sheets that you reviewed.")],
    leave_out: Annotated[list[int] | None, typer.Option(help="The number of a row to keep back. Repeatable.")] = None,
) -> None:
    """Write the export that you have reviewed. It is not anonymous."""
    from isthmus.app.audit.events import COMMAND
    from isthmus.app.datasets import exports
    from isthmus.app.datasets.reading import find_dataset

    with opened_site() as site, plain_errors(OSError):
        dataset_id = find_dataset(site, dataset).id
        exports.review_export(site, dataset_id, exports.Review(export_id=reviewed, leave_out=leave_out or []), COMMAND)
        file.touch(mode=0o600, exist_ok=False)
        with file.open("wb") as written:
            written.writelines(exports.export_zip(site, dataset_id))
        audit(site, "exported", "Download dataset", dataset_id=dataset_id)
