"""Commands for single questions, and for seeing what the model would be asked."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer

from solution.api import Assistant, require_text
from solution.cli.options import RUN_ONLY, with_settings
from solution.cli.terminal import printable, tell
from solution.errors import ShoptalkError
from solution.persona.chat import Conversation
from solution.persona.task import PersonaSettings
from solution.runs.family import Prediction
from solution.shop.task import ShopSettings, describe_prompts

commands = typer.Typer()


@commands.command()
@with_settings(only=("plain", "templates", "examples", "limit", "track", "encoding"))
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
    with Assistant(**settings.model_dump()) as assistant:
        prediction = assistant.ask(question, multiple_choice)
    _say(prediction)
    if prediction.status == "error":
        raise ShoptalkError(f"the model failed: {prediction.details['error']}")


@commands.command()
@with_settings(without=RUN_ONLY)
def chat(
    settings: PersonaSettings,
    persona: Annotated[
        list[str] | None, typer.Option(help="A statement about the speaker. Repeatable.")
    ] = None,
) -> None:
    """Talk to a persona. End with Ctrl-D or /quit."""
    with Conversation(persona, settings) as conversation:
        tell(f"You are talking to: {' '.join(conversation.persona)}")
        while True:
            if sys.stdin.isatty():
                print("> ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if not line or line.strip() == "/quit":
                return
            if line.strip():
                _say(conversation.reply_to(line.strip()))


def _say(prediction: Prediction) -> None:
    print(printable(prediction.output), flush=True)
    if prediction.marks:
        tell(f"note: {prediction.status}, marked {', '.join(prediction.marks)}")
