"""Commands for single questions, and for seeing what the model would be asked."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer

from solution.cli.options import RUN_ONLY, with_settings
from solution.cli.terminal import printable, tell_marks
from solution.client.assistant import Assistant, require_text
from solution.errors import ShoptalkError
from solution.shop.task import ShopSettings, describe_prompts

commands = typer.Typer()
_SHAPING_PROMPTS = (
    *("plain", "protocol", "preamble", "templates", "examples", "encoding"),
    *("limit", "track", "task", "sample", "seed"),
)


@commands.command()
@with_settings(only=_SHAPING_PROMPTS)
def prompts(file: Path, settings: ShopSettings) -> None:
    """Print a JSON line for each shopping question, with no model: id, kind, labels, prompt."""
    for row in describe_prompts(file, settings):
        sys.stdout.buffer.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


@commands.command()
@with_settings(without=RUN_ONLY)
def ask(
    text: Annotated[str, typer.Argument(help="The question, or - to read it from standard input.")],
    settings: ShopSettings,
    multiple_choice: Annotated[
        bool | None, typer.Option(help="Default: as the text suggests.")
    ] = None,
) -> None:
    """Answer one shopping question."""
    question = require_text(sys.stdin.read() if text == "-" else text)
    with Assistant(**settings.model_dump(exclude_unset=True)) as assistant:
        prediction = assistant.ask(question, multiple_choice)
    print(printable(prediction.output), flush=True)
    tell_marks(prediction)
    if prediction.status == "error":
        raise ShoptalkError(f"the model failed: {prediction.details['error']}")
