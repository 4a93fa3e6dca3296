"""The `shoptalk` command."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from solution import __version__
from solution.cli import chat, deployment, dimensions, questions, results, service, tasks, training
from solution.cli.terminal import NoticeHandler, tell
from solution.errors import ShoptalkError
from solution.notices import log
from solution.resources import SAMPLES
from solution.shop.task import SHOP, ShopSettings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (tasks, questions, chat, service, results, training, deployment):
    app.add_typer(group.commands)
app.add_typer(training.train, name="train")
app.add_typer(dimensions.commands, name="dimensions")


@app.callback(invoke_without_command=True)
def shoptalk(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """One open model for shopping questions and conversations. With no command, runs `shop` on a sample."""
    if version:
        print(f"shoptalk {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        tasks.run_and_show(SHOP, SAMPLES / "shop.jsonl", ShopSettings.load())


def run_command() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that know only ASCII
    log.addHandler(NoticeHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    arguments = sys.argv[1:]
    if arguments and arguments[0].startswith("--") and arguments[0] not in ("--help", "--version"):
        arguments = ["shop", str(SAMPLES / "shop.jsonl"), *arguments]
    try:
        app(arguments, prog_name="shoptalk")
    except ShoptalkError as error:
        tell(f"error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        tell(f"error: {error.filename or 'output'}: {error.strerror or error}")
        sys.exit(1)
    except SystemExit as ending:
        if ending.code != 130:
            raise
        tell("interrupted; the same command resumes a run")
        sys.stdout.flush()
        os._exit(1)  # without waiting for the threads of samples in flight
