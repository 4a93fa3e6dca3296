"""A conversation in the terminal."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from solution.chatbot.search_log import read_log, unmet_demand
from solution.cli.options import RUN_ONLY, with_settings
from solution.cli.terminal import printable, show_table, tell, tell_marks
from solution.client.skills import ChatSettings, start_chat
from solution.engine.contract import Message
from solution.errors import InputError
from solution.files.stored import write_atomically
from solution.files.tables.cells import csv_text
from solution.methods.encoder import load_encoder
from solution.methods.talk import Speech, Talk
from solution.notices import say_once
from solution.persona.files import read_turns
from solution.resources import SAMPLES
from solution.settings import ENGLISH_ENCODER
from solution.social.transcripts import Transcripts

commands = typer.Typer()


@commands.command()
@with_settings(without={*RUN_ONLY, "specialist"})
def chat(
    settings: ChatSettings,
    save: Annotated[
        Path | None, typer.Option(help="Add the conversation to this file, which `judge` reads.")
    ] = None,
) -> None:
    """Talk to a persona, or to the assistant of a --catalog. /reset starts anew; /quit or Ctrl-D ends."""
    persona = settings.persona
    if not (persona or settings.catalog):
        persona = next(read_turns(SAMPLES / "persona.json")).persona
    if settings.corpus:
        say_once("chat gives the model's own replies, so --corpus is not drawn on")
    transcripts = Transcripts(save, persona) if save else None
    messages: list[Message] = []
    with closing(start_chat(settings)) as solver:
        tell(f"You are talking to: {' '.join(persona) or f'the assistant of {settings.catalog}'}")
        while (line := _next_line()) not in (None, "/quit"):
            if line == "/reset":
                messages = []
                tell("A new conversation.")
            elif line:
                messages.append(Message("user", line))
                speech = Speech(_show)
                prediction = solver.solve_streaming(Talk.of(messages, persona), speech.add)
                speech.reach(prediction.output)
                print(flush=True)
                tell_marks(prediction)
                messages.append(Message("assistant", prediction.output))
                if transcripts:
                    transcripts.keep(messages)


@commands.command()
def unmet(
    log: Annotated[Path, typer.Argument(help="The file that the assistant's --log wrote.")],
    out: Annotated[Path | None, typer.Option(help="Write the table to this new CSV file.")] = None,
    encoder: Annotated[str, typer.Option(help="Groups like requests; or none.")] = ENGLISH_ENCODER,
) -> None:
    """What shoppers asked the assistant for and did not get, with like requests grouped."""
    if out and out.exists():
        raise InputError(f"--out {out}: is there already; give another name")
    entries = read_log(log)
    table = unmet_demand(entries, None if encoder == "none" else load_encoder(encoder))
    if out:
        write_atomically(out, csv_text([table.columns, *table.rows]).encode("utf-8-sig"))
    show_table(table)


def _next_line() -> str | None:
    if sys.stdin.isatty():
        print("> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None


def _show(piece: str) -> bool:
    try:
        print(printable(piece), end="", flush=True)
    except OSError:
        return False  # this is the engine's thread; the next print in ours reports it
    return True
