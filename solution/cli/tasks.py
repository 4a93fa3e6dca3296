"""The task commands, which all make a run folder."""

from pathlib import Path
from typing import Annotated

import typer

from solution.api import TASKS
from solution.cli.options import Command, with_settings
from solution.cli.terminal import progress_bar, show_result
from solution.errors import ShoptalkError
from solution.runs.family import AnyFamily
from solution.runs.loop import run_task
from solution.settings import Settings

commands = typer.Typer()
InputFile = Annotated[
    Path, typer.Argument(help="The input. If it holds references, the run is scored.")
]


def run_and_show(family: AnyFamily, file: Path, settings: Settings) -> None:
    with progress_bar(family.name) as progress:
        result = run_task(family, file, settings, progress)
    show_result(result)
    if result.engine_failure:
        raise ShoptalkError(
            f"the model answered no sample: {result.engine_failure}; fix that, and run again with --retry-failed"
        )


def _task_command(family: AnyFamily) -> Command:
    def command(file: InputFile, settings: Settings) -> None:
        run_and_show(family, file, settings)

    command.__annotations__["settings"] = family.settings_type
    return with_settings()(command)


for task in TASKS.values():
    commands.command(task.name, help=task.__doc__)(_task_command(task))
