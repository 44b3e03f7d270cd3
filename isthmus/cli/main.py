"""The list of commands. Each imports its heavy libraries when it runs, so that the others start quickly."""

import atexit
import gc
import sys

import typer

from isthmus.cli import accounts, analyze, demo, operations, registry, serve, train

# Libraries make many objects that last. Searching them for garbage costs a tenth of a second at the start and the end.
gc.set_threshold(20_000)


@atexit.register
def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch imports it, and it would list its objects as leaked.
        gc.freeze()


# A traceback's local variables could hold patient data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_show_locals=False)
app.command()(serve.serve)
app.command()(serve.worker)
app.command()(demo.demo)
for command in (analyze.analyze, analyze.inspect, train.recipes, train.train, train.evaluate, *operations.COMMANDS):
    app.command()(command)
app.add_typer(registry.models, name="models")
app.add_typer(accounts.token, name="token")
app.add_typer(accounts.user, name="user")


@app.callback()
def describe() -> None:
    """A second opinion on thyroid cases. For research use; not a cleared medical device."""
