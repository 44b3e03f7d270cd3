"""The list of commands. Each imports its heavy libraries when it runs, so that the others start quickly."""

import typer

# A traceback's local variables could hold patient data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_show_locals=False)


@app.callback()
def describe() -> None:
    """A second opinion on thyroid cases. For research use; not a cleared medical device."""
