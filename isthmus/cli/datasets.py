"""`isthmus models datasets`."""

import typer

datasets = typer.Typer(no_args_is_help=True, help="The data sets of this installation.")
