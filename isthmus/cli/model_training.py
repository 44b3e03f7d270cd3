"""`isthmus models train` and `isthmus models jobs`."""

import typer

jobs = typer.Typer(no_args_is_help=True, help="Trainings and other work that runs in the background.")


def train() -> None:
    """Train a candidate version on one of this installation's data sets."""
