"""Commands that read answers which have already been given."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from solution import api
from solution.cli.options import EncodingFlag
from solution.cli.terminal import printable, show_result, show_table, tell
from solution.runs.comparison import Comparison
from solution.runs.comparison_formats import as_csv, as_latex, as_markdown, as_table
from solution.runs.scorecard import Table

commands = typer.Typer()
_SHOWN_CHARACTERS = 60
_OF_A_TABLE = "For a table: as on its own command."


@commands.command()
def score(
    task: Annotated[str, typer.Argument(help=", ".join(api.TASKS))],
    file: Annotated[Path, typer.Argument(help="The input, with its references.")],
    predictions: Annotated[
        Path,
        typer.Argument(help="JSON lines of id (from 0) and output, or of model_output in order."),
    ],
    out: Annotated[Path | None, typer.Option(help="The run folder to write.")] = None,
    limit: Annotated[int | None, typer.Option(help="Score only the first N samples.")] = None,
    track: Annotated[int | None, typer.Option(help="For shop: only this track.")] = None,
    scoring: Annotated[
        Literal["kit", "paper"] | None,
        typer.Option(help="For shop: whose rules. Default: paper for model_output, else kit."),
    ] = None,
    with_replies: Annotated[bool | None, typer.Option("--with-replies", help="For reply.")] = None,
    bleu_unit: Annotated[str | None, typer.Option(help="For reply: character or word.")] = None,
    emotion: Annotated[
        list[str] | None, typer.Option(help="For emotion: those that were asked.")
    ] = None,
    second_classifier: Annotated[Path | None, typer.Option(help="For emotion: the judge.")] = None,
    text: Annotated[list[str] | None, typer.Option(help=_OF_A_TABLE)] = None,
    fields: Annotated[list[str] | None, typer.Option(help=_OF_A_TABLE)] = None,
    taxonomy: Annotated[Path | None, typer.Option(help=_OF_A_TABLE)] = None,
    query: Annotated[str | None, typer.Option(help=_OF_A_TABLE)] = None,
    question: Annotated[str | None, typer.Option(help=_OF_A_TABLE)] = None,
    to: Annotated[str | None, typer.Option(help=_OF_A_TABLE)] = None,
    encoding: EncodingFlag = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of the task's settings.")] = None,
) -> None:
    """Score anyone's answers into a run folder."""
    shared = {"out": out, "limit": limit, "config": config, "encoding": encoding}
    shop = {"track": track, "scoring": scoring}
    dialogue = {"with_replies": with_replies, "bleu_unit": bleu_unit}
    emotional = {"emotion": emotion, "second_classifier": second_classifier}
    columns = {"text": text, "query": query, "question": question}
    table = {"fields": fields, "taxonomy": taxonomy, "to": to, **columns}
    settings: dict[str, Any] = {**shared, **shop, **dialogue, **emotional, **table}
    show_result(api.score(task, file, predictions, **settings))


@commands.command()
def compare(
    runs: Annotated[list[Path], typer.Argument(help="Run folders. The first is the baseline.")],
    layout: Annotated[
        Literal["text", "csv", "markdown", "latex"], typer.Option("--format")
    ] = "text",
    changes: Annotated[
        int, typer.Option(min=0, help="For two runs, as text: how many changed samples to show.")
    ] = 20,
) -> None:
    """Runs side by side, by track, type and task, with the paired difference from the first."""
    comparison = Comparison(runs, api.TASKS)
    if comparison.caveat:
        tell(f"note: {comparison.caveat}")
    if layout != "text":
        write = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}[layout]
        print(printable(write(comparison)), end="")
        return
    table = as_table(comparison)
    if table.rows:
        show_table(table)
    else:
        print("The runs share no scored sample.")
    if comparison.caveat:
        print(printable(comparison.caveat))
    if len(runs) == 2:
        _show_changes(comparison, changes)


def _show_changes(comparison: Comparison, most: int) -> None:
    changes = comparison.changes()
    rows = [
        (
            change.id,
            change.task,
            *(output[:_SHOWN_CHARACTERS] for output in change.outputs),
            *change.scores,
        )
        for change in changes[:most]
    ]
    if rows:
        columns = ("id", "task", "first", "second", "first's score", "second's score")
        show_table(Table("Changed samples, largest change first", columns, rows))
    print(f"{len(changes)} of {len(comparison.shared)} shared samples changed")
